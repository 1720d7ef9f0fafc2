package iceberg

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/apache/datasketches-go/theta"
	"github.com/apache/iceberg-go/puffin"

	"github.com/winnowdb/winnow/internal/value/vector"
)

// thetaBits gives a sketch 1,024 hashes, which take 8 kB, and a standard error of 3%.
const thetaBits = 10

// Theta is Iceberg's sketch of a column's distinct values. It is never changed.
type Theta struct {
	Bytes    []byte
	Estimate float64
}

// ParseTheta reads the Bytes of a sketch.
func ParseTheta(data []byte) (Theta, error) {
	sketch, err := theta.Decode(data, theta.DefaultSeed)
	if err != nil {
		return Theta{}, err
	}
	return Theta{data, sketch.Estimate()}, nil
}

// Sketcher gathers the values of a column for a [Theta].
type Sketcher struct {
	form    Form
	sketch  *theta.QuickSelectUpdateSketch
	scratch []byte
}

// NewSketcher returns one that has no values.
func NewSketcher(form Form) (*Sketcher, error) {
	sketch, err := theta.NewQuickSelectUpdateSketch(theta.WithUpdateSketchLgK(thetaBits))
	return &Sketcher{form: form, sketch: sketch}, err
}

// Add takes some values. Like Iceberg's own library, it passes over an empty string.
func (s *Sketcher) Add(values *vector.Vector) {
	for i := range values.Len() {
		if values.IsNull(i) {
			continue
		}
		var fits bool
		if s.scratch, fits = s.form.appendEntry(s.scratch[:0], values, i); fits && len(s.scratch) > 0 {
			_ = s.sketch.UpdateBytes(s.scratch) // the error only says that the hash was not kept
		}
	}
}

// With returns the sketch of the values taken and those of another, which may be the zero Theta.
func (s *Sketcher) With(other Theta) (Theta, error) {
	union, err := theta.NewUnion(theta.WithUnionLgK(thetaBits))
	if err != nil {
		return Theta{}, err
	}
	if other.Bytes != nil {
		earlier, err := theta.Decode(other.Bytes, theta.DefaultSeed)
		if err == nil {
			err = union.Update(earlier)
		}
		if err != nil {
			return Theta{}, err
		}
	}
	if err := union.Update(s.sketch); err != nil {
		return Theta{}, err
	}
	both, err := union.OrderedResult()
	if err != nil {
		return Theta{}, err
	}
	data, err := both.MarshalBinary()
	return Theta{data, both.Estimate()}, err
}

// Distinct is the count of a field's distinct values, and a sketch that agrees with it.
type Distinct struct {
	Field  int32
	Count  int64
	Sketch Theta
}

// EncodeStatistics returns a Puffin file of counts that were taken in a snapshot, and all of its description but where it belongs.
func EncodeStatistics(snapshot int64, counts []Distinct) ([]byte, StatisticsFile, error) {
	var out bytes.Buffer
	var file StatisticsFile
	w, err := puffin.NewWriter(&out)
	if err != nil {
		return nil, file, err
	}
	for _, c := range counts {
		// Trino and Spark read this property, from the table's metadata, and never the sketch.
		blob := StatisticsBlob{string(puffin.BlobTypeDataSketchesTheta), snapshot, snapshot, []int32{c.Field}, map[string]string{"ndv": strconv.FormatInt(c.Count, 10)}}
		_, err := w.AddBlob(puffin.BlobMetadataInput{
			Type: puffin.BlobTypeDataSketchesTheta, SnapshotID: snapshot, SequenceNumber: snapshot, Fields: blob.Fields, Properties: blob.Properties,
		}, c.Sketch.Bytes)
		if file.Blobs = append(file.Blobs, blob); err != nil {
			return nil, file, err
		}
	}
	blobsEnd := out.Len()
	err = cmp.Or(w.SetCreatedBy("Winnow"), w.Finish())
	file.Bytes, file.FooterBytes = int64(out.Len()), int64(out.Len()-blobsEnd)
	return out.Bytes(), file, err
}
