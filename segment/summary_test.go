package segment

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/wire"
)

func TestSummaryAsBytes(t *testing.T) {
	_, full := write(t, Options{}, testID, sampleRecords(20))
	_, empty := write(t, Options{}, testID, nil)
	bare := full
	bare.Filter = nil
	for _, want := range []Summary{full, bare, empty} {
		data, err := want.AppendBinary([]byte("before"))
		check(t, err)
		data = data[len("before"):]
		for i := range data {
			flipped := bytes.Clone(data)
			flipped[i] ^= 1 << (i % 8)
			got := want
			flippedErr := got.UnmarshalBinary(flipped)
			cutErr := got.UnmarshalBinary(data[:i])
			if !errors.Is(flippedErr, ErrDamaged) || !errors.Is(cutErr, ErrDamaged) || !reflect.DeepEqual(got, want) {
				t.Fatalf("damage at %d went unnoticed, or changed the summary", i)
			}
		}
		var got Summary
		check(t, got.UnmarshalBinary(data))
		clear(data)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAnImpossibleSummaryIsNotWritten(t *testing.T) {
	for _, s := range []Summary{{SizeBytes: -1}, {DataBytes: 1}, {Tombstones: 1}, {Keys: 1 << 32}, {Smallest: []byte("a")}} {
		if _, err := s.MarshalBinary(); !errors.Is(err, ErrInvalid) {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

// FuzzSummary puts a right checksum on its input. What is read can be written again.
func FuzzSummary(f *testing.F) {
	_, seed := write(f, Options{}, testID, sampleRecords(3))
	data, err := seed.MarshalBinary()
	check(f, err)
	f.Add(data[:len(data)-wire.ChecksumBytes])
	f.Fuzz(func(t *testing.T, body []byte) {
		var first, second Summary
		err := first.UnmarshalBinary(wire.Seal(bytes.Clone(body), 0))
		if errors.Is(err, ErrDamaged) || errors.Is(err, ErrNewerVersion) {
			return
		}
		data, err := first.MarshalBinary()
		check(t, err)
		check(t, second.UnmarshalBinary(data))
		if !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v", first, second)
		}
	})
}

func TestIDText(t *testing.T) {
	data, err := json.Marshal(ID{0xab, 15: 1})
	check(t, err)
	var id ID
	check(t, json.Unmarshal(data, &id))
	if string(data) != `"ab000000000000000000000000000001"` || id != (ID{0xab, 15: 1}) {
		t.Errorf("%s comes back as %v", data, id)
	}
	for _, bad := range []string{"", "cd", strings.Repeat("c", 34), strings.Repeat("c", 31) + "x"} {
		if err := id.UnmarshalText([]byte(bad)); !errors.Is(err, ErrInvalid) || id[0] != 0xab {
			t.Errorf("%q gives %v, %v", bad, id, err)
		}
	}
}
