package iceberg

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/twmb/murmur3"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Summary is the values of one partition field in some files, or in one.
type Summary struct {
	HasNull, MayHaveNaN bool
	// OnlyNull says that there is no value but NULL and NaN. If Bounded is set, the others lie from Lower to Upper.
	OnlyNull, Bounded bool
	Lower, Upper      string
	// isOne says that they are the value of one file, which may be NaN, and isInt that this is an integer of four bytes.
	isOne, isInt bool
}

func (s Summary) size() int { return summaryBytes + len(s.Lower) + len(s.Upper) }

// number returns N if the transform is name[N].
func (t Transform) number(name string) (int64, bool) {
	rest, named := strings.CutPrefix(string(t), name+"[")
	digits, closed := strings.CutSuffix(rest, "]")
	n, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 32)
	return n, named && closed && err == nil && n > 0
}

func (t Transform) buckets() (int64, bool) { return t.number("bucket") }

func (t Transform) width() (int64, bool) { return t.number("truncate") }

func (t Transform) isOfTime() bool { return t == Year || t == Month || t == Day || t == Hour }

// Constant returns the value, of the type [Type.SQL], that one file's identity partition gives all its rows.
func (s Summary) Constant(source Type) (types.Value, bool) {
	if s.OnlyNull {
		return types.Null, true
	}
	value, ok := source.partitionValue(s.Lower)
	return value, ok && (source.Kind != String || types.CheckUTF8([]byte(value.Bytes)) == nil)
}

// partitionValue is Value for a float that may have been widened to eight bytes.
func (t Type) partitionValue(data string) (types.Value, bool) {
	if t.Kind == Float {
		t.Kind = Double
	}
	return t.Value([]byte(data))
}

// Bounds returns what the values of a partition field prove of its source in so many rows, in the type [Type.SQL].
// A transform that is not known proves nothing.
func (t Transform) Bounds(source Type, s Summary, rows int64) columnstore.Bounds {
	sql, _ := source.SQL()
	_, isBucket := t.buckets()
	_, isTruncate := t.width()
	if t != Identity && !t.isOfTime() && !isBucket && !isTruncate || source.IsNested() {
		return columnstore.Bounds{Rows: rows}
	}
	if value, ok := s.Constant(source); t == Identity && s.isOne && ok {
		return columnstore.Point(sql, value, rows)
	}
	nulls, nans := int64(0), int64(0)
	if s.MayHaveNaN && source.isFloat() {
		nans = -1
	}
	if s.OnlyNull && nans == 0 {
		nulls = rows
	} else if s.HasNull {
		nulls = -1
	}
	b := columnstore.Counted(rows, nulls, nans)
	if !s.Bounded || isBucket {
		return b
	}
	low, _, hasLow := t.preimage(source, s.Lower)
	_, high, hasHigh := t.preimage(source, s.Upper)
	if hasLow && hasHigh {
		source.enclose(&b, low, high)
	}
	return b
}

// preimage encloses the values that a transform which keeps their order turns into one.
func (t Transform) preimage(source Type, stored string) (low, high types.Value, ok bool) {
	if t.isOfTime() {
		count, ok := wordOf([]byte(stored))
		if !ok {
			return low, high, false
		}
		return t.period(source, count)
	}
	low, ok = source.partitionValue(stored)
	width, truncates := t.width()
	if !truncates || !ok {
		return low, low, ok
	}
	switch source.Kind {
	case Int, Long:
		// The least integers wrap around to the greatest, in the type that they had when they were written.
		wraps := func(greatest int64) bool { return low.Int > greatest-(width-1) && low.Int <= greatest }
		return low, types.IntValue(low.Int + width - 1), !wraps(math.MaxInt32) && !wraps(math.MaxInt64)
	case Decimal:
		unscaled := twosComplement([]byte(stored))
		return low, source.decimal(unscaled.Add(unscaled, big.NewInt(width-1))), true
	case String:
		last, size := utf8.DecodeLastRuneInString(stored)
		if int64(utf8.RuneCountInString(stored)) < width {
			return low, low, true
		}
		return low, types.BytesValue(stored[:len(stored)-size] + string(last+1)), utf8.ValidRune(last+1) && utf8.ValidString(stored)
	case Binary:
		if int64(len(stored)) < width {
			return low, low, true
		}
		last := stored[len(stored)-1]
		return low, types.BytesValue(stored[:len(stored)-1] + string([]byte{last + 1})), last < math.MaxUint8
	}
	return low, high, false
}

// period returns the first and the last value of so many years, months, days or hours from 1970.
func (t Transform) period(source Type, count int64) (low, high types.Value, ok bool) {
	first := count
	if count <= 0 {
		first-- // early versions of the Java library rounded times before 1970 up
	}
	from, hasFrom := t.start(first)
	to, hasTo := t.start(count + 1)
	switch source.Kind {
	case Date:
		return types.IntValue(from / types.MicrosPerDay), types.IntValue(to/types.MicrosPerDay - 1), hasFrom && hasTo && t != Hour
	case Timestamp, TimestampTZ, TimestampNanos, TimestampTZNanos:
		return types.IntValue(from), types.IntValue(to - 1), hasFrom && hasTo
	}
	return low, high, false
}

// start returns the timestamp at which a period begins, if that is in one of the years 1 to 9999.
func (t Transform) start(count int64) (micros int64, ok bool) {
	const farthest = 1 << 27
	if count < -farthest || count > farthest {
		return 0, false
	}
	day, hour := count-epochDays, int64(0)
	switch t {
	case Year:
		day = types.DateOf(int(epochYear+count), 1, 1)
	case Month:
		years, month := types.FloorDiv(count, monthsPerYear)
		day = types.DateOf(int(epochYear+years), int(month+1), 1)
	case Hour:
		day, hour = types.FloorDiv(count-24*epochDays, 24)
	}
	return day*types.MicrosPerDay + hour*types.MicrosPerHour, types.DateOf(1, 1, 1) <= day && day <= types.DateOf(10000, 1, 1)
}

// Buckets is a set of the results of a bucket transform, in order.
type Buckets []int64

// BucketsOf returns the buckets of some values of the type [Type.SQL], or false if the transform is another or they cannot be told.
func (t Transform) BucketsOf(source Type, values []types.Value) (buckets Buckets, ok bool) {
	count, ok := t.buckets()
	if !ok || source.Kind == Boolean || source.isFloat() {
		return nil, false
	}
	switch source.Kind {
	case Int:
		source.Kind = Long
	case TimestampNanos, TimestampTZNanos:
		source.Kind = Timestamp
	}
	for _, value := range values {
		if value.Null {
			continue
		}
		data, ok := source.AppendValue(nil, value)
		if !ok {
			return nil, false
		}
		if days, _ := wordOf(data); source.Kind == Date {
			data = binary.LittleEndian.AppendUint64(nil, uint64(days))
		}
		buckets = append(buckets, int64(murmur3.Sum32(data)&math.MaxInt32)%count)
	}
	slices.Sort(buckets)
	return buckets, true
}

// Meets reports whether files may lie in any of the buckets.
func (b Buckets) Meets(s Summary) bool {
	low, hasLow := wordOf([]byte(s.Lower))
	high, hasHigh := wordOf([]byte(s.Upper))
	if !s.Bounded || !hasLow || !hasHigh || low > high {
		return !s.OnlyNull
	}
	i, _ := slices.BinarySearch(b, low)
	return i < len(b) && b[i] <= high
}

// Spell returns one file's partition value as people know it, such as 2024-05 for a month. It is NULL or text.
func (t Transform) Spell(source Type, s Summary) types.Value {
	if s.OnlyNull {
		return types.Null
	}
	count, isCount := wordOf([]byte(s.Lower))
	_, truncates := t.width()
	_, isBucket := t.buckets()
	sql, _ := source.SQL()
	if value, ok := s.Constant(source); ok && (t == Identity || truncates) {
		return types.BytesValue(types.Format(nil, sql, value))
	}
	if micros, ok := t.start(count); ok && isCount && t.isOfTime() {
		layouts := map[Transform]string{Year: "2006", Month: "2006-01", Day: "2006-01-02", Hour: "2006-01-02-15"}
		return types.BytesValue(types.TimeFromTimestamp(micros).UTC().Format(layouts[t]))
	}
	if isCount && (isBucket || t.isOfTime()) {
		return types.BytesValue(fmt.Sprint(count))
	}
	return types.BytesValue(hex.EncodeToString([]byte(s.Lower)))
}
