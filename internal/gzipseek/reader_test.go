package gzipseek

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"testing"
	"testing/iotest"
)

func logText(sizeBytes int) []byte {
	rng := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for len(text) < sizeBytes {
		text = fmt.Appendf(text, "level=info request=%x status=%d\n", rng.Uint64(), 200+rng.IntN(3))
	}
	return text
}

// pack makes members of memberBytes, which are flushed every flushBytes.
func pack(text []byte, level, memberBytes, flushBytes int) []byte {
	var stored bytes.Buffer
	w, _ := gzip.NewWriterLevel(nil, level)
	for member := range slices.Chunk(text, memberBytes) {
		w.Reset(&stored)
		w.Name = "app.log"
		for piece := range slices.Chunk(member, flushBytes) {
			_, _ = w.Write(piece)
			_ = w.Flush()
		}
		_ = w.Close()
	}
	return stored.Bytes()
}

func packWhole(text []byte) []byte { return pack(text, gzip.BestSpeed, len(text), len(text)) }

// readWithCheckpoints reads in steps, and takes a checkpoint after each through its stored form.
func readWithCheckpoints(t *testing.T, stored []byte, stepBytes int64) (text []byte, taken []Checkpoint, err error) {
	t.Helper()
	r := NewReader(bytes.NewReader(stored))
	r.KeepCheckpoints()
	var all bytes.Buffer
	for err == nil {
		_, err = io.CopyN(&all, r, stepBytes)
		if c, ok := r.TakeCheckpoint(int64(all.Len())); ok {
			parsed, err := ParseCheckpoint(c.Append(nil))
			if err != nil {
				t.Fatal(err)
			}
			taken = append(taken, parsed)
		}
	}
	return all.Bytes(), taken, err
}

func checkResuming(t *testing.T, stored, want []byte) {
	t.Helper()
	text, checkpoints, err := readWithCheckpoints(t, stored, 100_003)
	if !errors.Is(err, io.EOF) || !bytes.Equal(text, want) {
		t.Fatalf("read %d bytes of %d: %v", len(text), len(want), err)
	}
	if len(checkpoints) < 2 {
		t.Errorf("only %d checkpoints", len(checkpoints))
	}
	for _, c := range checkpoints {
		rest, err := io.ReadAll(Resume(bytes.NewReader(stored[c.StoredOffset:]), c))
		if err != nil || !bytes.Equal(rest, want[c.TextOffset:]) {
			t.Fatalf("from offset %d, read %d bytes: %v", c.TextOffset, len(rest), err)
		}
	}
}

func TestEveryCheckpointGivesTheRest(t *testing.T) {
	text := logText(700_000)
	half := len(text) / 2
	for name, stored := range map[string][]byte{
		"one member":    packWhole(text),
		"stored blocks": pack(text, gzip.NoCompression, len(text), len(text)),
		"only Huffman":  pack(text, gzip.HuffmanOnly, len(text), len(text)),
		"flushed often": pack(text, gzip.DefaultCompression, len(text), 500),
		"small members": pack(text, gzip.BestSpeed, 9000, 9000),
		"zeros":         slices.Concat(packWhole(text[:half]), make([]byte, 99), packWhole(text[half:]), make([]byte, 512)),
	} {
		t.Run(name, func(t *testing.T) { checkResuming(t, stored, text) })
	}
}

func TestFilesOfRealCompressors(t *testing.T) {
	text := logText(700_000)
	commands := [][]string{{"pigz"}, {"pigz", "-0"}, {"pigz", "--independent"}, {"gzip", "--rsyncable"}, {"bgzip"}, {"bgzip", "-l0"}}
	for level := 1; level <= 9; level++ {
		commands = append(commands, []string{"gzip", fmt.Sprint(-level)})
	}
	for _, command := range commands {
		t.Run(fmt.Sprint(command), func(t *testing.T) {
			compressor := exec.Command(command[0], command[1:]...)
			compressor.Stdin = bytes.NewReader(text)
			stored, err := compressor.Output()
			if err != nil {
				t.Skip(err)
			}
			checkResuming(t, stored, text)
		})
	}
}

func TestAFileThatStopsIsUnfinishedUnlessAMemberFollows(t *testing.T) {
	text := logText(600)
	next := packWhole([]byte("after the crash\n"))
	for _, level := range []int{gzip.NoCompression, gzip.BestSpeed} {
		stored := pack(text, level, len(text), 200)
		for length := 1; length < len(stored); length++ {
			got, err := io.ReadAll(NewReader(bytes.NewReader(stored[:length])))
			if !errors.Is(err, ErrUnfinished) || !bytes.HasPrefix(text, got) {
				t.Fatalf("level %d, cut at %d: %d bytes, %v", level, length, len(got), err)
			}
			_, err = io.ReadAll(NewReader(bytes.NewReader(slices.Concat(stored[:length], next))))
			if !errors.Is(err, ErrDamaged) {
				t.Errorf("level %d, cut at %d with a member after it: %v", level, length, err)
			}
		}
	}
}

func TestDamageComesAfterTheTextBeforeIt(t *testing.T) {
	text := logText(1000)
	wrongSum := packWhole(text)
	wrongSum[len(wrongSum)-6] ^= 1
	for name, stored := range map[string][]byte{"checksum": wrongSum, "text after the end": append(packWhole(text), "x\n"...)} {
		got, err := io.ReadAll(NewReader(bytes.NewReader(stored)))
		if !errors.Is(err, ErrDamaged) || !bytes.Equal(got, text) {
			t.Errorf("%s: %d bytes, %v", name, len(got), err)
		}
	}
}

func TestAFailedReadIsNotTheEnd(t *testing.T) {
	stored := packWhole(logText(300))
	for length := range len(stored) + 1 {
		broken := io.MultiReader(bytes.NewReader(stored[:length]), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := io.ReadAll(NewReader(broken)); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("after %d bytes: %v", length, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(packWhole(logText(200)))
	f.Add(pack(make([]byte, 200_000), gzip.BestSpeed, 150_000, 70_000))
	f.Add(Checkpoint{window: []byte("abc")}.Append(nil))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if c, err := ParseCheckpoint(stored); err == nil {
			_, _ = io.Copy(io.Discard, Resume(bytes.NewReader(stored), c))
		}
		text, checkpoints, err := readWithCheckpoints(t, stored, 70_000)
		for _, c := range checkpoints {
			rest, _ := io.ReadAll(Resume(bytes.NewReader(stored[c.StoredOffset:]), c))
			if !bytes.Equal(rest, text[c.TextOffset:]) {
				t.Errorf("the text from offset %d differs", c.TextOffset)
			}
		}
		standard, wantErr := gzip.NewReader(bytes.NewReader(stored))
		if wantErr != nil {
			return
		}
		want, wantErr := io.ReadAll(standard)
		if wantErr == nil && (!errors.Is(err, io.EOF) || !bytes.Equal(text, want)) {
			t.Errorf("read %d bytes of %d: %v", len(text), len(want), err)
		}
	})
}
