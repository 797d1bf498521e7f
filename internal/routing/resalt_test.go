package routing

import (
	"bytes"
	"errors"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
)

// spilledUnderAnotherSalt returns a builder of m that has runs on disk.
func spilledUnderAnotherSalt(t *testing.T, m model) *Builder {
	t.Helper()
	b := NewBuilder(testSalt+1, 1)
	t.Cleanup(func() { _ = b.Close() })
	for member, hashes := range m {
		for _, hash := range hashes {
			if err := b.Add(member, hash); err != nil {
				t.Fatal(err)
			}
		}
	}
	if len(b.spill.runs) == 0 {
		t.Fatal("nothing was spilled")
	}
	return b
}

func TestAResaltedBuilderWritesWhatAFreshOneDoes(t *testing.T) {
	m := randomModel(1, 3, 2000)
	b := spilledUnderAnotherSalt(t, m)
	if err := b.Resalt(testSalt); err != nil {
		t.Fatal(err)
	}
	got := write(t, singles(3), 0.01, Input{Builder: b})
	if want := m.write(t, singles(3), 0.01); !bytes.Equal(bytesOf(got), bytesOf(want)) {
		t.Error("the bytes differ")
	}
}

func TestAResaltThatLosesEntriesIsFinal(t *testing.T) {
	b := spilledUnderAnotherSalt(t, randomModel(1, 3, 2000))
	must(b.spill.file.WriteAt([]byte("bad disk"), b.spill.size-100))
	if err := b.Resalt(testSalt); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("Resalt gives %v", err)
	}
	if err := b.Add(0, 7); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("Add gives %v", err)
	}
	_, err := Write(t.Context(), new(bytes.Buffer), testSpec(singles(3), 0.01), []Input{{Builder: b}})
	if !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("Write gives %v", err)
	}
}
