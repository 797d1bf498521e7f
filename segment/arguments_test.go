package segment

import (
	"errors"
	"io"
	"testing"
)

// Taken for a source that has ended, a nil one would end the whole merge.
func TestMergeRefusesANilSource(t *testing.T) {
	data, _ := write(t, Options{}, testID, sampleRecords(30))
	w := mustWriter(t, io.Discard, Options{})
	err := Merge(t.Context(), w, []Source{nil, mustOpen(t, data).NewCursor(t.Context())}, MergeOptions{})
	summary, finishErr := w.Finish()
	if !errors.Is(err, ErrInvalid) || !errors.Is(finishErr, ErrInvalid) {
		t.Errorf("got %v, then %v and a segment of %d keys", err, finishErr, summary.Keys)
	}
}

func TestANewerCompressionIsNotDamage(t *testing.T) {
	sound, s := write(t, Options{}, testID, sampleRecords(30))
	p := layoutOf(t, sound).Properties
	p.Compression = Zstd + 1
	if _, err := open(withTail(sound, s, p)); !errors.Is(err, ErrNewerVersion) {
		t.Errorf("got %v", err)
	}
}

func TestNilArgumentsAreRefused(t *testing.T) {
	_, writerErr := NewWriter(nil, Options{})
	_, readerErr := NewReader(t.Context(), "x", nil, 100)
	_, verifyErr := Verify(t.Context(), "x", nil, 100, VerifyOptions{})
	for i, err := range []error{writerErr, readerErr, verifyErr, Merge(t.Context(), nil, nil, MergeOptions{})} {
		if !errors.Is(err, ErrInvalid) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
}
