package files

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// keyRules is the version of all that decides a file's keys and parts apart
// from the settings: the readers, and the spelling of typed keys. Raising it
// makes every file uncovered until it is indexed again.
const keyRules = 1

// stamp is what the index records of a file that was read, as the Version of its
// index.File: the three fields, with a space between them.
type stamp struct {
	keyType parquet.KeyType
	digest  string // of how the file was read
	version string // the file's own
}

// failedStamp is recorded, with no keys, for a file that could not be read. A view
// that does not list the files thus still knows of it.
const failedStamp = "uncovered"

func (s stamp) String() string { return s.keyType.String() + " " + s.digest + " " + s.version }

// parseStamp returns false for failedStamp, and for anything else that it cannot read.
func parseStamp(text string) (stamp, bool) {
	var s stamp
	keyType, rest, _ := strings.Cut(text, " ")
	if err := s.keyType.UnmarshalText([]byte(keyType)); err != nil || s.keyType == 0 {
		return stamp{}, false
	}
	s.digest, s.version, _ = strings.Cut(rest, " ")
	return s, true
}

// digests gives each file a digest of all that decides its keys, but for its bytes.
// It is for one goroutine.
type digests struct {
	input    Input
	byFormat map[input.Format]string
}

func newDigests(in Input) digests { return digests{input: in, byFormat: map[input.Format]string{}} }

func (d digests) of(name string) string {
	format := d.input.formatOf(name)
	if digest, ok := d.byFormat[format]; ok {
		return digest
	}

	applying := d.input.applyingTo(format)
	applying.Format = string(format)
	text, _ := json.Marshal(applying) // strings, numbers and booleans cannot fail
	text = strconv.AppendInt(text, keyRules, 10)

	sum := sha256.Sum256(text)
	digest := base64.RawURLEncoding.EncodeToString(sum[:9])
	d.byFormat[format] = digest
	return digest
}
