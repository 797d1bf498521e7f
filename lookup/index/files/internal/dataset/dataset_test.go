package dataset_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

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

func (p place) listing(t *testing.T, paths string, exclude ...string) dataset.Listing {
	t.Helper()
	selection := dataset.Selection{Dir: "/", Exclude: exclude}
	for path := range strings.SplitSeq(paths, " ") {
		selection.Paths = append(selection.Paths, p.root+"/"+path)
	}
	listing, err := p.List(t.Context(), selection)
	check(t, err)
	return listing
}

// short joins names, each from the place's root.
func (p place) short(names []string) string {
	return filepath.ToSlash(strings.ReplaceAll(strings.Join(names, " "), dataset.FolderPrefix(p.root), ""))
}

func (p place) list(t *testing.T, paths string, exclude ...string) (files []dataset.File, names string) {
	t.Helper()
	listing := p.listing(t, paths, exclude...)
	var all []string
	for _, f := range listing.Files {
		all = append(all, f.Name)
	}
	return listing.Files, strings.TrimSpace(p.short(all) + strings.Repeat(" (vacant)", len(listing.Vacancies)))
}

func (p place) writeAll(names string) {
	for name := range strings.FieldsSeq(names) {
		p.write(name, []byte(name))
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
		if grew, err := h.Conclude(nil); grew || err != nil {
			t.Errorf("an unchanged file: %v, %v", grew, err)
		}

		p.write("a", data[:1<<20])
		if _, err := io.ReadAll(h.Bytes()); !errors.Is(err, dataset.ErrChanged) {
			t.Errorf("reading a file that shrank: %v", err)
		}
		if _, err := h.Conclude(nil); !errors.Is(err, dataset.ErrChanged) {
			t.Errorf("checking a file that shrank: %v", err)
		}
	})
}

func TestARewriteWithTheSameSizeAndTimeIsAnotherVersion(t *testing.T) {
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
