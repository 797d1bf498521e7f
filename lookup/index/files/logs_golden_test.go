package files_test

import (
	"os"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store"
)

// goldenLog has three parts, and compresses to very little.
func goldenLog() string {
	padding := strings.Repeat(strings.Repeat("-", 999)+"\n", 1100)
	return "first from 10.2.3.4\n" + padding + "second to=ann%40example.com\n" + padding + "third [2001:db8::7]\n"
}

// The golden index pins the choice of entries, their short hashes, the notes and the checkpoints.
func TestTheGoldenIndexOfWordsStillAnswers(t *testing.T) {
	t.Parallel()
	const golden = "testdata/v3/words"
	l := newLake(t)
	l.put("app.log", goldenLog())
	l.put("app.log.1.gz", string(testenv.Golden(t, "testdata/v3/app.log.1.gz", func() []byte { return gzipInBlocks([]byte(goldenLog())) })))
	if testenv.ShouldWrite(golden) {
		settings := files.Settings{Dir: "/", Paths: []string{lakeURL}}
		_, err := l.open(files.Options{Create: true}).Update(t.Context(), settings, files.UpdateOptions{})
		check(t, err)
		check(t, os.CopyFS(golden, os.DirFS(l.indexDir)))
		l.indexDir = t.TempDir()
	}
	check(t, os.CopyFS(l.indexDir, os.DirFS(golden)))

	x := l.open(files.Options{})
	for _, key := range []string{"10.2.3.4", "ann@example.com", "2001:db8::7"} {
		info := l.expect(l.view(x), files.FindOptions{Count: true}, key, key+" app.log 1", key+" app.log.1.gz 1")
		if info.PartsRead != 2 || len(info.Warnings)+len(info.Unindexed) > 0 {
			t.Errorf("%s: %+v", key, info)
		}
	}
	found, err := x.Verify(t.Context(), store.VerifyOptions{})
	if err != nil || found.Files != 2 || len(found.Faults)+len(found.Hidden)+len(found.Unread) > 0 {
		t.Errorf("verification: %+v, %v", found, err)
	}
}
