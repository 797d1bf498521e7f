package cleanup

import (
	"testing"
	"time"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/storage"
)

const presentEpoch = 5

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func storedFile(kind manifest.Kind, epoch uint64, age time.Duration) manifest.StoredFile {
	file := manifest.File{Kind: kind, Epoch: epoch, Writer: uint64(age), Sequence: 1}
	return manifest.StoredFile{FileInfo: storage.FileInfo{Name: file.Name(), ModTime: now.Add(-age)}, File: file, Finished: true}
}

func TestTheFateOfFilesThatTheManifestLacks(t *testing.T) {
	const old, recent = 2 * time.Hour, time.Minute
	var (
		deadFilter    = storedFile(manifest.RoutingFile, presentEpoch, old)
		fencedFilter  = storedFile(manifest.RoutingFile, presentEpoch-1, old)
		futureFilter  = storedFile(manifest.RoutingFile, presentEpoch+1, old)
		busyFilter    = storedFile(manifest.RoutingFile, presentEpoch, recent)
		oldSegment    = storedFile(manifest.SegmentFile, presentEpoch-1, old)
		oldCheckpoint = storedFile(manifest.CheckpointFile, presentEpoch-1, old)
	)
	unfinished := oldSegment
	unfinished.Finished = false

	type fate struct {
		removed, waiting, unlisted int
		advancesEpoch              bool
	}
	for _, c := range []struct {
		name  string
		grace time.Duration
		files []manifest.StoredFile
		want  fate
	}{
		{"a dead writer's is fenced off first", 0, []manifest.StoredFile{deadFilter}, fate{removed: 1, advancesEpoch: true}},
		{"one of a past epoch needs no fence", 0, []manifest.StoredFile{fencedFilter}, fate{removed: 1}},
		{"one of a later epoch stays", -1, []manifest.StoredFile{futureFilter}, fate{}},
		{"a writer at work puts the fence off", 0, []manifest.StoredFile{deadFilter, busyFilter}, fate{waiting: 2}},
		{"no grace takes it for dead", -1, []manifest.StoredFile{busyFilter}, fate{removed: 1, advancesEpoch: true}},
		{"a finished segment stays by default", 0, []manifest.StoredFile{oldSegment}, fate{waiting: 1, unlisted: 1}},
		{"so does a checkpoint", 0, []manifest.StoredFile{oldCheckpoint}, fate{}},
		{"both go if a grace is given", time.Hour, []manifest.StoredFile{oldSegment, oldCheckpoint}, fate{removed: 2}},
		{"an unfinished segment goes", 0, []manifest.StoredFile{unfinished}, fate{removed: 1}},
	} {
		s := newCensus(&manifest.Manifest{Generation: 1, Epoch: presentEpoch}, c.files).plan(PolicyFor(c.grace), now)
		if got := (fate{len(s.abandoned), s.waiting, len(s.unlisted), s.advanceEpoch}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestAKeptFileStaysAtAnyGrace(t *testing.T) {
	kept := storedFile(manifest.SegmentFile, presentEpoch-1, 1000*time.Hour)
	m := &manifest.Manifest{Generation: 1, Epoch: presentEpoch, Kept: []manifest.File{kept.File}}
	census := newCensus(m, []manifest.StoredFile{kept})
	s := census.plan(PolicyFor(-1), now)
	if len(s.names()) > 0 || len(census.Unlisted()) != 1 {
		t.Errorf("%q would be removed, and %v are unlisted", s.names(), census.Unlisted())
	}
}
