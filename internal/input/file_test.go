package input

import (
	"context"
	"errors"
	"os"
	"testing"
)

func TestAQuietPipeYieldsItsLinesAndCanBeCancelled(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = w.Close(), r.Close() }()
	if _, err := w.WriteString("a\n"); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	file := &File{ctx: ctx, file: r}
	rows, err := NewReader("pipe", file, Options{})
	if err != nil || !rows.Next() || string(rows.Key()) != "a" {
		t.Fatalf("no first row: %v", err)
	}
	file.OnWait = func() error { cancel(); return nil }
	if rows.Next() || !errors.Is(rows.Err(), context.Canceled) {
		t.Errorf("got %v, want the cancellation", rows.Err())
	}
}
