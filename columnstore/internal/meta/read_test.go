package meta

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

// fillRandomly gives a value to every field that the tags name, apart from the annotations of a schema.
func fillRandomly(random *rand.Rand, v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(random.IntN(4) > 0)
	case reflect.Int32, reflect.Int64:
		v.SetInt(int64(random.Uint64()) >> random.IntN(64))
	case reflect.String:
		v.SetString("name"[random.IntN(4):])
	case reflect.Uint8:
		v.SetUint(random.Uint64())
	case reflect.Slice:
		length := []int{0, 1, 2, 3, 17}[random.IntN(5)]
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		for i := range length {
			fillRandomly(random, v.Index(i))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Name != "LogicalType" && field.Name != "IsSorted" && field.Name != "UnencodedByteArrayDataBytes" {
				fillRandomly(random, value)
			}
		}
	default:
	}
}

func checkReading[T Struct](t *testing.T) {
	for seed := range uint64(40) {
		var written, read T
		random := rand.New(rand.NewPCG(seed, 1))
		fillRandomly(random, reflect.ValueOf(&written).Elem())
		data, err := Encode(&written)
		if err != nil {
			t.Fatal(err)
		}
		length, err := Decode(append(data, 7), &read, nil)
		if again, _ := Encode(&read); err != nil || length != len(data) || !bytes.Equal(again, data) {
			t.Fatalf("seed %d: wrote %+v, and read %+v: %v", seed, written, read, err)
		}
		if _, err := Decode(data[:random.IntN(len(data))], &read, nil); err == nil {
			t.Fatalf("seed %d: a %T that is cut short was read", seed, read)
		}
	}
}

func TestReadingAgreesWithTheTags(t *testing.T) {
	checkReading[File](t)
	checkReading[ColumnIndex](t)
	checkReading[format.OffsetIndex](t)
	checkReading[PageHeader](t)
	checkReading[OwnBounds](t)
}
