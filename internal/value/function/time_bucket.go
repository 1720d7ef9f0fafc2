package function

import (
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	// Buckets are laid out in UTC unless a zone is named, so that no setting changes them.
	rising := func(f Function) Function { return f.Trending(Rising, 1, nil) }
	DefineFor("timestamp timestamptz", "time_bucket(bucket_width interval, ts $) $", rising(Lift2(func(c *Call, width types.Period, ts int64) (int64, error) {
		return bucketTimestamp(c, width, ts, defaultOrigin(width))
	})))
	DefineFor("timestamp timestamptz", "time_bucket(bucket_width interval, ts $, origin $) $", rising(Lift3(bucketTimestamp)))
	DefineFor("timestamp timestamptz", "time_bucket(bucket_width interval, ts $, offset interval) $", Lift3(shiftedBucket))
	Define("time_bucket(bucket_width interval, ts timestamptz, timezone text) timestamptz", Lift3(bucketInZone))
	Define("time_bucket(bucket_width interval, ts date) date", rising(Lift2(func(c *Call, width types.Period, date int64) (int64, error) {
		return bucketDate(c, width, date, defaultOrigin(width)/types.MicrosPerDay)
	})))
	Define("time_bucket(bucket_width interval, ts date, origin date) date", rising(Lift3(bucketDate)))
	DefineFor(IntegerTypes, "time_bucket(bucket_width $, ts $) $", rising(Lift2(bucketInteger)))
}

var errBucketWidth = pgerr.New(pgerr.InvalidParameterValue, "the width of a bucket must be greater than zero")

// defaultOrigin makes weeks start on a Monday, and years in January.
func defaultOrigin(width types.Period) int64 {
	if width.Months != 0 {
		return types.DateOf(2000, 1, 1) * types.MicrosPerDay
	}
	return types.DateOf(2000, 1, 3) * types.MicrosPerDay
}

func bucketTimestamp(c *Call, width types.Period, ts, origin int64) (int64, error) {
	switch {
	case width.Months < 0 || width.Months == 0 && width.Compare(types.Period{}) <= 0:
		return 0, errBucketWidth
	case width.Months == 0 || !types.IsFiniteTimestamp(ts) || !types.IsFiniteTimestamp(origin):
		return binTimestamp(c, width, ts, origin)
	case width.Days != 0 || width.Micros != 0:
		return 0, pgerr.New(pgerr.FeatureNotSupported, "the width of a bucket cannot have both months and days or time")
	}
	month := func(ts int64) int64 {
		date, _ := types.SplitTimestamp(ts)
		year, month, _ := types.Civil(date)
		return 12*int64(year) + int64(month) - 1
	}
	_, surplus := types.FloorDiv(month(ts)-month(origin), int64(width.Months))
	year, first := types.FloorDiv(month(ts)-surplus, 12)
	return types.JoinTimestamp(types.DateOf(int(year), int(first)+1, 1), 0)
}

func shiftedBucket(c *Call, width types.Period, ts int64, offset types.Period) (int64, error) {
	back, err := types.Period{}.Sub(offset)
	if err == nil {
		ts, err = back.AddToTimestamp(ts, time.UTC)
	}
	if err == nil {
		ts, err = bucketTimestamp(c, width, ts, defaultOrigin(width))
	}
	if err != nil {
		return 0, err
	}
	return offset.AddToTimestamp(ts, time.UTC)
}

func bucketInZone(c *Call, width types.Period, ts int64, name []byte) (int64, error) {
	zone, err := compiledFrom(c, name, types.ZoneOrAbbreviation)
	if err != nil || !types.IsFiniteTimestamp(ts) {
		return ts, err
	}
	local := types.ToLocal(zone, ts)
	start, err := bucketTimestamp(c, width, local, defaultOrigin(width))
	if err != nil {
		return 0, err
	}
	// Where the row's own offset held at the start too, it tells the two readings of an hour that comes twice apart.
	if same := ts - (local - start); types.ToLocal(zone, same) == start {
		return types.CheckTimestamp(same)
	}
	date, clock := types.SplitTimestamp(start)
	return types.InstantOf(zone, date, clock)
}

func bucketDate(c *Call, width types.Period, date, origin int64) (int64, error) {
	if width.Micros%types.MicrosPerDay != 0 {
		return 0, pgerr.New(pgerr.InvalidParameterValue, "the width of a bucket of dates must be a whole number of days")
	}
	if !types.IsFiniteDate(date) {
		return date, nil
	}
	ts, err := types.JoinTimestamp(date, 0)
	if err == nil {
		origin, err = types.JoinTimestamp(origin, 0)
	}
	if err == nil {
		ts, err = bucketTimestamp(c, width, ts, origin)
	}
	return ts / types.MicrosPerDay, err
}

func bucketInteger(c *Call, width, value int64) (int64, error) {
	if width <= 0 {
		return 0, errBucketWidth
	}
	_, surplus := types.FloorDiv(value, width)
	start, fits := types.SubInt64(value, surplus)
	if bits := 8*c.Out.Type.Info().Length - 1; !fits || start>>bits < -1 {
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", c.Out.Type)
	}
	return start, nil
}
