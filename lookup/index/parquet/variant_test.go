package parquet_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/parquet-go/parquet-go/variant"

	pt "github.com/skipstone/skipstone/internal/test/parquettest"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// The member "user" is a string, a number, missing, null and an object; "n" and "tags" vary likewise.
var documents = []string{
	`{"user":"ann","n":1.5,"tags":["a",2,null],"other":{"id":"o1"}}`,
	`{"user":1003,"tags":"b"}`,
	`{"n":true}`,
	`{"user":null,"tags":[]}`,
	`{"user":{"id":"bob"}}`,
	`[{"user":"cy"}]`,
	`"text"`,
}

func decodeJSON(t *testing.T, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func TestAVariantIsReadHoweverItIsShredded(t *testing.T) {
	shredded, err := parquetgo.ShreddedVariant(parquetgo.Group{
		"user": parquetgo.String(), "n": parquetgo.Leaf(parquetgo.DoubleType), "tags": parquetgo.List(parquetgo.String()),
	})
	if err != nil {
		t.Fatal(err)
	}
	type row struct {
		V any `parquet:"v,variant"`
	}
	var written []row
	for _, text := range documents {
		written = append(written, row{decodeJSON(t, text)})
	}

	for _, node := range []parquetgo.Node{parquetgo.Variant(), shredded} {
		data := write(t, written, parquetgo.NewSchema("row", parquetgo.Group{"v": node}))
		wantKeys(t, data, map[string]string{
			"v.user":     "ann | 1003 | | | bob | cy | |",
			"v.user.id":  "| | | | bob | | |",
			"v.n":        "1.5 | | true | | | | |",
			"v.tags":     "a 2 | b | | | | | |",
			"v.other.id": "o1 | | | | | | |",
		})
		printed, err := allRows(t, data)
		if err != nil {
			t.Fatal(err)
		}
		for i, got := range strings.Split(printed, "\n") {
			if want := `{"v":` + documents[i] + `}`; !reflect.DeepEqual(decodeJSON(t, got), decodeJSON(t, want)) {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

// variantFile returns a file with one variant in the column "v".
func variantFile(metadata, value []byte, annotated bool) []byte {
	field := pt.Group("v", format.Required,
		pt.Leaf("value", format.Required, format.ByteArray), pt.Leaf("metadata", format.Required, format.ByteArray))
	if annotated {
		field[0].LogicalType.Value = &format.VariantType{}
	}
	chunk := func(data []byte) pt.Chunk { return pt.Plain(pt.Data(1, format.Plain, pt.Strings(string(data)))) }
	return pt.File(1, []pt.Field{field}, chunk(value), chunk(metadata))
}

func everyPrimitive() (metadata, value []byte) {
	elements := []variant.Value{
		variant.Null(), variant.Bool(false), variant.Int8(-1), variant.Int16(-300), variant.Int32(70_000), variant.Int64(1 << 40),
		variant.Float(0.1), variant.Double(1003), variant.Decimal4(-5, 2), variant.Decimal8(1234, 1), variant.Decimal16([16]byte{1, 1}, 0),
		variant.Date(1), variant.Time(1), variant.Timestamp(1), variant.TimestampNTZ(1), variant.TimestampNanos(1),
		variant.TimestampNTZNanos(1), variant.UUID(uuid.UUID{15: 1}), variant.Binary([]byte{0xff}), variant.String(strings.Repeat("x", 64)),
	}
	var names variant.MetadataBuilder
	value = variant.Encode(&names, variant.MakeObject([]variant.Field{
		{Name: "all", Value: variant.MakeArray(elements)},
		{Name: "id", Value: variant.String("k")},
		{Name: "many", Value: variant.MakeArray(slices.Repeat([]variant.Value{variant.Int16(7)}, 300))},
	}))
	_, metadata = names.Build()
	return metadata, value
}

func TestEveryPrimitiveOfAVariant(t *testing.T) {
	metadata, value := everyPrimitive()
	want := `{"v":{"all":[null,false,-1,-300,70000,1099511627776,0.1,1003,-0.05,123.4,257,"1970-01-02","00:00:00.000001",` +
		`"1970-01-01T00:00:00.000001Z","1970-01-01T00:00:00.000001","1970-01-01T00:00:00.000000001Z","1970-01-01T00:00:00.000000001",` +
		`"00000000-0000-0000-0000-000000000001","0xff","` + strings.Repeat("x", 64) + `"],"id":"k","many":[7` + strings.Repeat(",7", 299) + `]}}`
	if got, err := allRows(t, variantFile(metadata, value, true)); err != nil || got != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
	wantKeys(t, variantFile(metadata, value, false), map[string]string{"v.id": "k |"})
}

func TestAVariantThatStandsForTooMuchIsRefused(t *testing.T) {
	noNames := []byte{1, 0, 0}
	// Each array has two elements at one offset, so it stands for twice the one in it.
	doubling := []byte{0}
	for range 40 {
		doubling = append([]byte{3, 2, 0, 0, byte(len(doubling))}, doubling...)
	}
	var deep []byte
	for level := range 20_000 {
		size := 8*(20_000-level-1) + 1
		deep = append(deep, 2<<2|3, 1, 0, 0, 0, byte(size), byte(size>>8), byte(size>>16))
	}
	wantRefusal(t, variantFile(noNames, append(deep, 0), true), "limit of 10000", 8<<20)
	if !testing.Short() {
		wantRefusal(t, variantFile(noNames, doubling, true), "limit of 8388608", 1<<20)
	}
}

func FuzzAVariantIsJSONOrAnError(f *testing.F) {
	metadata, value := everyPrimitive()
	f.Add(metadata, value)
	f.Fuzz(func(t *testing.T, metadata, value []byte) {
		got, err := allRows(t, variantFile(metadata, value, true))
		if err == nil && !json.Valid([]byte(got)) {
			t.Fatalf("%q is not JSON", got)
		}
		if err != nil && errors.Is(err, parquet.ErrDamaged) == errors.Is(err, parquet.ErrInvalid) {
			t.Fatalf("%v is not of one class", err)
		}
	})
}
