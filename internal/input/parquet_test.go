package input

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/skipstone/skipstone/internal/fault"
)

type person struct {
	ID    int32    `parquet:"id"`
	Mail  *string  `parquet:"eMail,optional"`
	Tags  []string `parquet:"tags,list"`
	Photo []byte   `parquet:"photo"`
	Home  struct {
		Lat float64 `parquet:"lat"`
	} `parquet:"home"`
}

func people(n int) []person {
	all := make([]person, n)
	for i := range all {
		all[i] = person{ID: int32(i), Tags: []string{"a", "b"}[:i%3], Photo: []byte{0xff, ' '}}
		all[i].Home.Lat = 1.5
		if i != 2 {
			all[i].Mail = new(fmt.Sprint("m", i))
		}
	}
	return all
}

func parquetFile(t *testing.T, rows []person, perGroup int64) string {
	t.Helper()
	var file strings.Builder
	if err := parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(perGroup)); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestParquet(t *testing.T) {
	sound := parquetFile(t, people(3), 2)
	read := func(file string, opts Options) (string, error) {
		r, err := NewReaderAt(t.Context(), "f.parquet", io.NewSectionReader(strings.NewReader(file), 0, int64(len(file))), opts)
		if err != nil {
			return "", err
		}
		var records []string
		for r.Next() {
			records = append(records, string(r.Key())+"="+string(r.Value()))
		}
		return strings.Join(append(records, r.Warnings()...), "|"), r.Err()
	}
	for want, opts := range map[string]Options{
		`0=m0|1=m1|2=null`:         {Value: "email"},
		`0=1.5|1=1.5|2=1.5`:        {Key: "ID", Value: "home.lat"},
		`0=[]|1=["a"]|2=["a","b"]`: {Value: "3"},
		"0=\xff |1=\xff |2=\xff ":  {Value: "photo"},
		"\xff =0|\xff =1|\xff =2":  {Key: "photo", Value: "id", Hex: true},
		`0={"id":0,"eMail":"m0","tags":[],"photo":"0xff20","home":{"lat":1.5}}|` +
			`1={"id":1,"eMail":"m1","tags":["a"],"photo":"0xff20","home":{"lat":1.5}}|` +
			`2={"id":2,"eMail":null,"tags":["a","b"],"photo":"0xff20","home":{"lat":1.5}}`: {},
	} {
		if got, err := read(sound, opts); got != want || err != nil {
			t.Errorf("%+v: got %q, %v; want %q", opts, got, err, want)
		}
	}
	type parquetCase struct {
		file string
		opts Options
		want string
	}
	for _, c := range []parquetCase{
		{unmarkedStrings("left", "right"), Options{Key: "2", Value: "1"}, "right=left"},
		{unmarkedStrings(" a ", " b "), Options{Trim: true, Value: "2"}, "a= b "},
		{parquetOf(t, measurement{1003}), Options{}, `1003={"id":1003}|f.parquet: 1 key is a float (row 1)`},
	} {
		if got, err := read(c.file, c.opts); err != nil || !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %q, %v; want %q", c.opts, got, err, c.want)
		}
	}
	for _, c := range []parquetCase{
		{unmarkedStrings("left", "right"), Options{Key: "id"}, "both named"},
		{sound, Options{Key: "eMail", Value: "photo"}, "row 3: the key is null"},
		{sound, Options{Key: "eMail"}, "f.parquet row 3: the key is null"},
		{sound, Options{Key: "tags"}, "is a list"},
		{sound, Options{Key: "nosuch"}, `no column "nosuch"`},
		{sound, Options{Value: "home.nosuch"}, `no column "home.nosuch"`},
		{sound, Options{Delimiter: ";"}, "does not apply"},
		{sound[:len(sound)-1], Options{}, "f.parquet: cannot decode Parquet"},
	} {
		got, err := read(c.file, c.opts)
		if !errors.Is(err, fault.ErrInvalid) || errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %q, %v; want %q", c.opts, got, err, c.want)
		}
	}
}
