package files

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
)

// keyRules is the version of all that decides a file's entries, parts and notes apart
// from the settings: the readers, the spelling of keys and the choice of words. Raising
// it makes every file outdated until it is indexed again. The first rules missed keys
// in files of every format, and nothing that they stored tells which.
const keyRules = "2"

// stamp is what the index records of a file, as the Version of its index.File:
// keyRules and the three fields, with a space between them.
type stamp struct {
	digest    string // of how the file was read, or failedDigest
	sizeBytes int64
	version   string // the file's own
}

// failedDigest is recorded, with no entries, for a file that could not be read. A view
// that does not list the files thus still knows of it.
const failedDigest = "failed"

func newStamp(digest string, f dataset.File) stamp {
	return stamp{digest: digest, sizeBytes: f.SizeBytes, version: f.Version}
}

func (s stamp) String() string {
	return keyRules + " " + s.digest + " " + strconv.FormatInt(s.sizeBytes, 10) + " " + s.version
}

// parseStamp returns false for a stamp of other rules.
func parseStamp(text string) (stamp, bool) {
	rest, isCurrent := strings.CutPrefix(text, keyRules+" ")
	digest, rest, _ := strings.Cut(rest, " ")
	size, version, _ := strings.Cut(rest, " ")
	sizeBytes, err := strconv.ParseInt(size, 10, 64)
	if !isCurrent || err != nil || sizeBytes < 0 {
		return stamp{}, false
	}
	return stamp{digest: digest, sizeBytes: sizeBytes, version: version}, true
}

// digests gives each file a digest of all that decides its entries, but for its bytes:
// the settings that apply to its format, and its partitions. It is for one goroutine.
type digests struct {
	input Input
	known map[digested]string
}

type digested struct {
	format input.Format
	folder string // "" if it has no partition
}

func newDigests(in Input) digests { return digests{input: in, known: map[digested]string{}} }

// of takes a full name.
func (d digests) of(name string) string {
	key := digested{format: d.input.formatOf(name)}
	if strings.Contains(name, "=") {
		key.folder = folderOf(name)
	}
	if digest, ok := d.known[key]; ok {
		return digest
	}

	text, _ := json.Marshal(d.input.applyingTo(key.format)) // strings, numbers and booleans cannot fail
	for _, partition := range partitionsOf(key.folder) {
		text = strconv.AppendQuoteToASCII(text, partition.Name)
		text = strconv.AppendQuoteToASCII(text, partition.Value)
	}
	sum := sha256.Sum256(text)
	digest := base64.RawURLEncoding.EncodeToString(sum[:9])
	d.known[key] = digest
	return digest
}
