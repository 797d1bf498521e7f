package dataset_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/index/files/s3files"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// place is a folder or a prefix, which a test fills.
type place struct {
	*dataset.Source
	root  string
	write func(name string, data []byte)
}

var server s3test.Server

func TestMain(m *testing.M) {
	defer server.Stop()
	m.Run()
}

func eachPlace(t *testing.T, test func(*testing.T, place)) {
	t.Run("local", func(t *testing.T) { test(t, localPlace(t)) })
	t.Run("s3", func(t *testing.T) {
		client, prefix := s3test.Client(server.Endpoint(t)), s3test.NewPrefix()
		source := &dataset.Source{Connect: s3files.Buckets(client)}
		test(t, place{source, "s3://" + s3test.Bucket + "/" + prefix, func(name string, data []byte) {
			put := &awss3.PutObjectInput{Bucket: new(s3test.Bucket), Key: new(prefix + "/" + name), Body: bytes.NewReader(data)}
			_, err := client.PutObject(t.Context(), put)
			check(t, err)
		}})
	})
}

func localPlace(t *testing.T) place {
	root := t.TempDir()
	return place{&dataset.Source{}, root, func(name string, data []byte) {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
		check(t, os.WriteFile(filepath.Join(root, name), data, 0o666))
	}}
}

func (p place) list(t *testing.T, paths ...string) (files []dataset.File, names string) {
	t.Helper()
	for i := range paths {
		paths[i] = p.root + "/" + paths[i]
	}
	listing, err := p.List(t.Context(), "", paths)
	check(t, err)
	for _, f := range listing.Files {
		names += " " + filepath.ToSlash(f.Name[len(p.root)+1:])
	}
	return listing.Files, strings.TrimSpace(names + strings.Repeat(" (missing)", len(listing.Missing)))
}

func TestList(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		for _, name := range []string{
			"a.csv", "b+c%.jsonl", "[x].csv", "_SUCCESS", "_a.csv", ".hidden.csv", ".git/c.csv", "_delta_log/0.json",
			"_day=1/d.csv", "sub/e.csv", "sub/deep/f.parquet", "subway.csv", "idx/MANIFEST",
		} {
			p.write(name, []byte(name))
		}
		p.Index = p.root + "/idx"
		for paths, want := range map[string]string{
			"":                "[x].csv _a.csv _day=1/d.csv a.csv b+c%.jsonl sub/deep/f.parquet sub/e.csv subway.csv",
			"sub":             "sub/deep/f.parquet sub/e.csv",
			"sub/ sub/e.csv":  "sub/deep/f.parquet sub/e.csv",
			"*.csv":           "[x].csv _a.csv a.csv subway.csv",
			"*/*.csv":         "_day=1/d.csv sub/e.csv",
			"**/*.parquet":    "sub/deep/f.parquet",
			"su?":             "sub/deep/f.parquet sub/e.csv",
			".*.csv _SUCCESS": ".hidden.csv _SUCCESS",
			"[x].csv":         "[x].csv",
			"a.csv no *.tsv":  "a.csv (missing) (missing)",
		} {
			if _, got := p.list(t, strings.Split(paths, " ")...); got != want {
				t.Errorf("%q lists %q, want %q", paths, got, want)
			}
		}
		for _, path := range []string{p.Index, p.Index + "/MANIFEST", "", "gs://bucket"} {
			if _, err := p.List(t.Context(), "", []string{path}); !errors.Is(err, fault.ErrInvalid) {
				t.Errorf("%q: got %v, want a refusal", path, err)
			}
		}
	})
}

func TestLinksAreFollowedOnce(t *testing.T) {
	p := localPlace(t)
	p.write("data/a.csv", nil)
	p.write("other/b.csv", nil)
	for link, to := range map[string]string{"data/loop": ".", "data/more": "../other", "data/gone": "nothing", "data/self": "self"} {
		if err := os.Symlink(to, filepath.Join(p.root, link)); err != nil {
			t.Skip(err)
		}
	}
	if _, got := p.list(t, "data"); got != "data/a.csv data/more/b.csv" {
		t.Errorf("got %q", got)
	}
}

func TestReadsAndVersions(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		data, random := make([]byte, 3<<20), rand.NewChaCha8([32]byte{})
		_, _ = random.Read(data)
		p.write("a", data)
		files, _ := p.list(t, "a")
		h, err := p.Open(t.Context(), files[0])
		check(t, err)
		defer h.Close()
		check(t, h.AwaitStable())
		if got, err := io.ReadAll(h.Bytes()); err != nil || !bytes.Equal(got, data) || h.Version != files[0].Version {
			t.Fatalf("read %d bytes of version %s, listed as %s: %v", len(got), h.Version, files[0].Version, err)
		}
		for r := rand.New(random); r.IntN(40) > 0; {
			start := r.IntN(len(data))
			got := make([]byte, r.IntN(len(data)-start)>>r.IntN(16))
			if _, err := h.ReadAt(got, int64(start)); err != nil || !bytes.Equal(got, data[start:start+len(got)]) {
				t.Fatalf("wrong bytes at %d: %v", start, err)
			}
		}
		check(t, h.CheckUnchanged())

		p.write("a", data[:1<<20])
		if _, err := io.ReadAll(h.Bytes()); !errors.Is(err, dataset.ErrChanged) {
			t.Errorf("reading a file that shrank: %v", err)
		}
		if err := h.CheckUnchanged(); !errors.Is(err, dataset.ErrChanged) || errors.Is(err, dataset.ErrGrew) {
			t.Errorf("checking a file that shrank: %v", err)
		}
	})
}

func TestARewriteWithTheSameSizeAndTimeIsAnotherVersion(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it has no change time")
	}
	p := localPlace(t)
	p.write("a", []byte("one"))
	before, _ := p.list(t, "a")
	h, err := p.Open(t.Context(), before[0])
	check(t, err)
	defer h.Close()
	check(t, h.AwaitStable())
	info, err := os.Stat(h.Name)
	check(t, err)
	p.write("a", []byte("two"))
	check(t, os.Chtimes(h.Name, info.ModTime(), info.ModTime()))
	if after, _ := p.list(t, "a"); slices.Equal(before, after) || before[0].Version == after[0].Version {
		t.Errorf("the version is still %s", after[0].Version)
	}
}
