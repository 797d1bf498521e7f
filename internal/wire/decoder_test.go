package wire_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// record has a field of each type.
type record struct {
	count uint64
	size  int64
	name  string
	small uint8
	word  uint32
	long  uint64
	rate  float64
}

func (r record) encode() []byte {
	data := wire.AppendCount(nil, r.count)
	data = wire.AppendCount(data, r.size)
	data = wire.AppendField(data, r.name)
	data = append(data, r.small)
	data = binary.LittleEndian.AppendUint32(data, r.word)
	data = binary.LittleEndian.AppendUint64(data, r.long)
	return binary.LittleEndian.AppendUint64(data, math.Float64bits(r.rate))
}

func decode(data []byte) (record, error) {
	d := wire.NewDecoder(data)
	var r record
	r.count = d.Uint(math.MaxUint64)
	r.size = d.Size()
	r.name = string(d.Field(5))
	r.small = d.Uint8()
	r.word = d.Uint32()
	r.long = d.Uint64()
	r.rate = d.Float64()
	return r, d.Finish()
}

func TestOnlyAWholeRecordDecodes(t *testing.T) {
	want := record{count: math.MaxUint64, size: 1 << 40, name: "apple", small: 7, word: 1<<31 + 1, long: 1<<63 + 2, rate: 0.001}
	data := want.encode()
	if got, err := decode(data); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}

	for length := range data {
		if _, err := decode(data[:length]); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("the first %d bytes give %v", length, err)
		}
	}
	if _, err := decode(append(data, 0)); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("a byte too many gives %v", err)
	}
}

func TestFieldsOverTheirLimitsAreDamage(t *testing.T) {
	for name, data := range map[string][]byte{
		"long name":       record{name: "apples"}.encode(),
		"huge size":       record{size: math.MaxInt64/2 + 1}.encode(),
		"overlong varint": bytes.Repeat([]byte{0xff}, 40),
	} {
		if _, err := decode(data); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}

	d := wire.NewDecoder([]byte{1, 2})
	if got := d.Take(-1); got != nil || d.OK() {
		t.Errorf("a negative length gives %v, %v", got, d.Err())
	}
}

func TestACountIsBoundedByTheData(t *testing.T) {
	entries := make([]byte, 12)
	d := wire.NewDecoder(append([]byte{3}, entries...))
	if got := d.Count(4); got != 3 || !d.OK() {
		t.Errorf("a count that fits gives %d, %v", got, d.Err())
	}
	d = wire.NewDecoder(append([]byte{4}, entries...))
	if got := d.Count(4); got != 0 || d.OK() {
		t.Errorf("a count that does not fit gives %d, %v", got, d.Err())
	}
}

func TestTheFirstFaultIsKeptWithItsOffset(t *testing.T) {
	d := wire.NewDecoder([]byte{1, 2, 3, 4, 5, 6, 7})
	d.Take(2)
	d.Fail(nil)
	if !d.Require(true, "sound") || d.Require(false, "first") || d.Require(true, "sound") {
		t.Error("Require does not report whether the decoder is sound")
	}
	first := d.Err()
	if placed, ok := errors.AsType[*fault.Error](first); !ok || placed.Offset != 2 {
		t.Errorf("got %v, want damage at offset 2", first)
	}

	d.Fail(errors.New("second"))
	if d.Uint32() != 0 || d.Uint(100) != 0 || len(d.Rest()) != 0 {
		t.Error("a failed decoder still reads")
	}
	if err := d.Finish(); !errors.Is(err, first) {
		t.Errorf("the fault became %v", err)
	}
}

func TestAppendingToAFieldSparesTheNext(t *testing.T) {
	d := wire.NewDecoder([]byte("abcd"))
	grown := append(d.Take(2), 'x')
	if string(grown) != "abx" || string(d.Rest()) != "cd" {
		t.Errorf("got %q, and then %q", grown, d.Rest())
	}
}

func TestCheckVersion(t *testing.T) {
	for version, want := range []error{fault.ErrDamaged, nil, nil, fault.ErrNewerVersion} {
		if err := wire.CheckVersion("thing", uint64(version), 2); !errors.Is(err, want) {
			t.Errorf("version %d: got %v, want %v", version, err, want)
		}
	}
}
