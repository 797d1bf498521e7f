package input

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/skipstone/skipstone/internal/test/parquettest"
)

func parquetOf[T any](t *testing.T, rows ...T) string {
	t.Helper()
	var file strings.Builder
	if err := parquet.Write(&file, rows); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// unmarkedStrings returns a file of one row, whose columns are all named "id" and have no annotation.
func unmarkedStrings(values ...string) string {
	var fields []parquettest.Field
	var chunks []parquettest.Chunk
	for _, value := range values {
		fields = append(fields, parquettest.Leaf("id", format.Required, format.ByteArray))
		chunks = append(chunks, parquettest.Plain(parquettest.Data(1, format.Plain, parquettest.Strings(value))))
	}
	return string(parquettest.File(1, fields, chunks...))
}

type measurement struct {
	ID float64 `parquet:"id"`
}

func TestScanningParquet(t *testing.T) {
	type request struct {
		Tags map[string]string `parquet:"tags"`
		User struct {
			ID string `parquet:"userId"`
		} `parquet:"user"`
	}
	r := request{Tags: map[string]string{"key": "k1", "Request_ID": "R-1"}}
	r.User.ID = "u1"
	nested := parquetOf(t, r)
	three := parquetFile(t, people(3), 2)
	const name = "f.parquet"

	checkScannings(t, map[string]scanning{
		"several columns": {name: name, text: three, opts: byKeys("email", "tags", "1"), want: "0:m0,2=0 | 0:m1,1=a,2=1 | 0:1=a,1=b,2=2"},
		"one is lacking":  {name: name, text: three, opts: byKeys("nosuch", "home.nosuch", "id"), want: "0:2=0 | 0:2=1 | 0:2=2"},
		"all are lacking": {name: name, text: three, opts: byKeys("nosuch", "9"), want: "0: | 0: | 0:"},
		"from a partition": {
			name: name, text: nested, opts: ScanOptions{Keys: []string{"tenant"}, Partitions: []Partition{{"tenant", "t1"}}}, want: "0:t1",
		},
		"a map's entries":       {name: name, text: nested, opts: byKeys("tags.key", "tags.requestId"), want: "0:k1,1=R-1"},
		"a path typed loosely":  {name: name, text: nested, opts: byKeys("User.user_id"), want: "0:u1"},
		"text became a group":   {name: name, text: nested, opts: byKeys("user", "user.userId"), want: "0:1=u1"},
		"by number":             {name: name, text: unmarkedStrings("left", "right"), opts: byKeys("2"), want: "0:right"},
		"two of a name":         {name: name, text: unmarkedStrings("left", "right"), opts: byKeys("id"), want: "0:left,right"},
		"floats, and NaN as no": {name: name, text: parquetOf(t, measurement{1003}, measurement{math.NaN()}), want: "0:1003 | 0:"},
		"a rounded ID": {
			name: name, text: parquetOf(t, measurement{1<<53 - 1}, measurement{-1 << 53}),
			want: "0:9007199254740991 | 0:-9007199254740992", warning: "exactly (row 2)",
		},
		"unmarked strings": {
			name: name, text: unmarkedStrings(" Ann "), opts: ScanOptions{Options: Options{Trim: true}, IgnoreCase: true}, want: "0:ann",
		},
	})

	if _, err := Scan(t.Context(), name, section(nested), byKeys("user")); err == nil || !strings.Contains(err.Error(), "user.userId") {
		t.Errorf("a group as the key gives %v", err)
	}
}

func TestEachValueOfAVariantIsFoundByItsOwnType(t *testing.T) {
	type row struct {
		V any `parquet:"v,variant"`
	}
	values := []any{"007", int64(7), 7.0, time.Date(2024, 2, 29, 13, 5, 0, 0, time.UTC), []byte{0xff}}
	var rows []row
	for _, value := range values {
		rows = append(rows, row{map[string]any{"id": value}})
	}
	wanted := NewWanted([][]byte{[]byte("007"), []byte("7"), []byte("2024-02-29 13:05:00 UTC"), []byte("0xff")}, ScanOptions{})

	s, err := Scan(t.Context(), "f.parquet", section(parquetOf(t, rows...)), byKeys("v.id"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var got [][]int
	for s.Next() {
		key, _ := s.NextKey()
		got = append(got, wanted.Match(key))
	}
	if want := [][]int{{0}, {0, 1}, {0, 1}, {2}, {3}}; s.Err() != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, %v; want %v", got, s.Err(), want)
	}
}

func TestRowsThatArePassedOverAreNoneOfThoseWanted(t *testing.T) {
	type row struct {
		Mail  string `parquet:"mail,dict"`
		Order string `parquet:"order"`
	}
	rows := slices.Repeat([]row{{"other", "other"}}, 1000)
	rows[10].Mail = " Ann@Example.com "
	rows[20].Order = "1003.0"
	rows[30].Order = "ann@example.com"
	file := parquetOf(t, rows...)

	for tenant, wantRows := range map[string]int{"": 3, "1003": len(rows)} {
		opts := ScanOptions{Options: Options{Trim: true}, IgnoreCase: true, Keys: []string{"mail", "order", "tenant"}}
		if tenant != "" {
			opts.Partitions = []Partition{{"tenant", tenant}}
		}
		opts.Wanted = NewWanted([][]byte{[]byte("ANN@example.com"), []byte("1003")}, opts)
		s, err := Scan(t.Context(), "f.parquet", section(file), opts)
		if err != nil {
			t.Fatal(err)
		}

		given := describeRows(s)
		found := slices.DeleteFunc(slices.Clone(given), func(row string) bool { return row == "0:other,1=other" })
		if len(found) != wantRows || len(given) > wantRows+5 || s.Err() != nil {
			t.Errorf("tenant %q: %d rows of which %d are wanted, %v", tenant, len(given), len(found), s.Err())
		}
	}
}

func TestOnlyARowShowsThatAMapHasAnEntry(t *testing.T) {
	type row struct {
		Tags map[string]string `parquet:"tags"`
	}
	file := parquetOf(t, row{}, row{map[string]string{"env": "prod"}})
	s, err := Scan(t.Context(), "f.parquet", section(file), byKeys("tags.env", "tags.evn"))
	if err != nil {
		t.Fatal(err)
	}
	describeRows(s)
	if columns := s.Summary().Columns; !columns[0].Found || columns[1].Found {
		t.Errorf("got %+v", columns)
	}
}

func TestEncryptedParquetIsKnownByItsBytes(t *testing.T) {
	for _, firstPage := range []string{"\x15\x00\x15\x06", "\x2d\x00\x00\x00"} {
		file := "PARE" + firstPage + "\xe4\x75\xb2\x7b\x04\x00\x00\x00PARE"
		if _, err := Scan(t.Context(), "f.enc", section(file), byKeys("id")); err == nil || !strings.Contains(err.Error(), "is encrypted") {
			t.Errorf("%q: %v", file, err)
		}
	}
}
