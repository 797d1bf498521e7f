package spool

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func useTempDir(t *testing.T, dir string) {
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
}

func TestRowsKeepTheirOrderInMemoryAndOnDisk(t *testing.T) {
	dir := t.TempDir()
	useTempDir(t, dir)

	for _, memoryBytes := range []int64{1, writerBytes, 1 << 30} {
		s := New(memoryBytes)
		w := s.NewWriter()
		var want, got [3][]string
		for i := range 3000 {
			row := strings.Repeat(fmt.Sprint(i), i%500)
			want[i%3] = append(want[i%3], row)
			w.Add(i%3, []byte(row))
		}

		for _, run := range w.Finish() {
			err := s.Each(run, func(row []byte) error {
				got[run.Key] = append(got[run.Key], string(row))
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if !slices.EqualFunc(got[:], want[:], slices.Equal) || int64(len(s.memory)) > memoryBytes {
			t.Errorf("with %d bytes of memory, %d are used, or the rows differ", memoryBytes, len(s.memory))
		}
		s.Close()
	}

	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestRowsThatCannotBeKeptAreAnError(t *testing.T) {
	useTempDir(t, filepath.Join(t.TempDir(), "missing"))
	s := New(1)
	defer s.Close()

	w := s.NewWriter()
	w.Add(0, []byte("row"))
	w.Finish()
	if s.Err() == nil {
		t.Error("the row was lost in silence")
	}
}
