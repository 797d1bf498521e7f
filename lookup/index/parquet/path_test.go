package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	pt "github.com/skipstone/skipstone/internal/test/parquettest"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

func openFile(t testing.TB, data []byte) *parquet.File {
	t.Helper()
	file, err := parquet.Open(t.Context(), bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// keysByRow returns each key as "column:key", with a bar after each row of the first row group.
func keysByRow(t *testing.T, file *parquet.File, columns ...*parquet.Column) string {
	t.Helper()
	cursor := file.NewCursor(t.Context(), 0, columns...)
	defer cursor.Close()
	var all []string
	for cursor.Next() {
		for i := range cursor.KeyCount() {
			key := cursor.Key(i)
			all = append(all, fmt.Sprintf("%d:%s", key.Column, key.Text))
		}
		all = append(all, "|")
	}
	if err := cursor.Err(); err != nil {
		t.Fatal(err)
	}
	return strings.Join(all, " ")
}

func wantKeys(t *testing.T, data []byte, byPath map[string]string) {
	t.Helper()
	file := openFile(t, data)
	for path, want := range byPath {
		c, err := file.Column(path)
		if err != nil {
			t.Errorf("%s: %v", path, err)
		} else if got := strings.ReplaceAll(keysByRow(t, file, c), "0:", ""); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

type account struct {
	ID    int64    `parquet:"id"`
	Mails []string `parquet:"mails,list"`
}

type event struct {
	Tags     map[string]string            `parquet:"tags"`
	Accounts map[string]account           `parquet:"accounts"`
	Nested   map[string]map[string]string `parquet:"nested"`
	Ports    map[int32]string             `parquet:"ports"`
	Spans    []map[string]string          `parquet:"spans,list"`
	Payload  string                       `parquet:"payload,json"`
}

var events = []event{
	{
		Tags:     map[string]string{"key": "k1", "value": "v1", "User_ID": "u1"},
		Accounts: map[string]account{"a.b": {7, []string{"x", "y"}}, "c": {8, nil}},
		Nested:   map[string]map[string]string{"a": {"b": "ab", "c": "ac"}, "b": {"b": "bb"}},
		Ports:    map[int32]string{80: "web"},
		Spans:    []map[string]string{{"id": "s1"}, {}, {"id": "s2", "to": "s1"}},
		Payload:  `{"user": {"id": 12345678901234567890, "tags": ["p", null, {"x": true}]}, "id": "no"}`,
	},
	{Payload: `[{"user.id": "\u00e9"}]`},
}

func TestAPathLeadsWhereItDoesInTheRowsJSON(t *testing.T) {
	wantKeys(t, write(t, events), map[string]string{
		"tags.key":              "k1 | |",
		"tags.value":            "v1 | |",
		"tags.nosuch":           "| |",
		"accounts.c.id":         "8 | |",
		"accounts.a.b.mails":    "x y | |",
		"nested.a.b":            "ab | |",
		"ports.80":              "web | |",
		"ports.key_value.key":   "80 | |",
		"spans.id":              "s1 s2 | |",
		"spans.list.element.id": "s1 s2 | |",
		"payload.user.id":       "12345678901234567890 | é |",
		"payload.user.tags":     "p true | |",
	})
}

func TestAPathThatEndsAtNoValueIsRefused(t *testing.T) {
	file := openFile(t, write(t, events))
	for path, cause := range map[string]string{"tags": "tags.KEY", "accounts.c": "accounts.c.id", "accounts.c.nosuch": "no column"} {
		if _, err := file.Column(path); !errors.Is(err, parquet.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v; want a refusal that mentions %q", path, err, cause)
		}
	}
	if got, err := keys(t.Context(), column(t, write(t, []event{{Payload: `{"id":`}}), "payload.id")); !errors.Is(err, parquet.ErrInvalid) {
		t.Errorf("JSON that is cut short gives %q, %v", got, err)
	}
}

func TestNamesAreFoldedWhereNoneIsExact(t *testing.T) {
	lower := func(dst, name []byte) []byte { return append(dst, bytes.ToLower(name)...) }
	file := openFile(t, write(t, events))
	for path, want := range map[string]string{"tags.user_id": "0:u1 | |", "ACCOUNTS.C.Id": "0:8 | |", "nosuch.id": "| |"} {
		columns, err := file.ColumnsLike(path, lower)
		if got := keysByRow(t, file, columns...); err != nil || got != want {
			t.Errorf("%s: %q, %v; want %q", path, got, err, want)
		}
	}
}

func TestColumnsOfOneName(t *testing.T) {
	value := func(text string) pt.Chunk { return pt.Plain(pt.Data(1, format.Plain, pt.Strings(text))) }
	data := pt.File(1, slices.Repeat(required, 2), value("left"), value("right"))
	file := openFile(t, data)

	if _, err := file.Column("k"); !errors.Is(err, parquet.ErrInvalid) {
		t.Errorf("an ambiguous name gives %v", err)
	}
	second, err := file.ColumnAt(1)
	if got := keysByRow(t, file, second); err != nil || got != "0:right |" {
		t.Errorf("the second has %q, %v", got, err)
	}
	both, err := file.ColumnsLike("k", nil)
	if got := keysByRow(t, file, both...); err != nil || got != "0:left 1:right |" {
		t.Errorf("both have %q, %v", got, err)
	}
	if got, err := allRows(t, data); err != nil || got != `{"k":"left","k_2":"right"}` {
		t.Errorf("the row is %s, %v", got, err)
	}
}

func TestListsAndMapsOfOldWriters(t *testing.T) {
	text := func(name string, repetition format.FieldRepetitionType) pt.Field {
		return pt.Leaf(name, repetition, format.ByteArray).As(deprecated.UTF8)
	}
	two := func(values ...string) pt.Chunk {
		return pt.Plain(pt.Data(2, format.Plain, pt.Levels(pt.Run(1, 0), pt.Run(1, 1)), pt.Levels(pt.Run(2, 1)), pt.Strings(values...)))
	}
	entries := pt.Group("map", format.Repeated, text("key", format.Required), text("value", format.Required))
	data := pt.File(1, []pt.Field{
		pt.Group("a", format.Required, text("array", format.Repeated)).As(deprecated.List),
		pt.Group("b", format.Required, pt.Group("b_tuple", format.Repeated, text("id", format.Required))).As(deprecated.List),
		pt.Group("c", format.Required, entries).As(deprecated.MapKeyValue),
	}, two("1", "2"), two("3", "4"), two("x", "y"), two("5", "6"))

	if got, err := allRows(t, data); err != nil || got != `{"a":["1","2"],"b":[{"id":"3"},{"id":"4"}],"c":{"x":"5","y":"6"}}` {
		t.Errorf("the row is %s, %v", got, err)
	}
	wantKeys(t, data, map[string]string{"a": "1 2 |", "b.id": "3 4 |", "c.y": "6 |"})
}
