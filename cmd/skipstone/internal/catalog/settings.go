package catalog

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// keyRules is the version of all that decides a file's keys and parts apart
// from the settings: the readers, and the spelling of typed keys. Raising it
// makes every file uncovered until it is indexed again.
const keyRules = 1

// settingsVersion is that of the stored form of Settings.
const settingsVersion = 1

// Settings are what an index remembers of the run that last changed it.
type Settings struct {
	Dir   string        `json:"dir"` // where relative paths start
	Paths []string      `json:"paths"`
	Input input.Options `json:"input"`
}

type storedSettings struct {
	Version uint64 `json:"skipstone_index"`
	Settings
}

func (s Settings) marshal() ([]byte, error) {
	if err := checkUTF8(append([]string{s.Dir}, s.Paths...)...); err != nil {
		return nil, err
	}
	return json.Marshal(storedSettings{settingsVersion, s})
}

// checkUTF8 refuses what JSON would silently change.
func checkUTF8(texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return fault.Invalid("%q is not UTF-8, so the index cannot remember it", text)
		}
	}
	return nil
}

// parseSettings returns nil for metadata that is not the command's.
func parseSettings(location string, metadata []byte) (*Settings, error) {
	var stored storedSettings
	err := json.Unmarshal(metadata, &stored)
	switch {
	case stored.Version == 0:
		return nil, nil
	case stored.Version > settingsVersion:
		return nil, fault.Newer(location, fault.NoOffset, "index settings", stored.Version, settingsVersion)
	case err != nil:
		return nil, fault.Damaged(location, fault.NoOffset, "the index's settings: %v", err)
	}
	return &stored.Settings, nil
}

// SetFlags takes the flags that were changed from given, and keeps the others.
func (s *Settings) SetFlags(given input.Options, changed func(flag string) bool) error {
	if err := checkUTF8(given.Key, given.Delimiter); err != nil {
		return err
	}
	var kept, typed map[string]json.RawMessage
	if err := convert(s.Input, &kept); err != nil {
		return err
	}
	if err := convert(given, &typed); err != nil {
		return err
	}
	for flag, value := range kept {
		if !changed(flag) {
			typed[flag] = value
		}
	}
	s.Input = input.Options{}
	return convert(typed, &s.Input)
}

func convert[From, To any](from From, to *To) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to)
}

// optionsFor says how to read the named file.
func (s *Settings) optionsFor(name string) input.Options {
	opts := s.Input.ApplyingTo(s.Input.FormatFor(name))
	opts.AnyKeys, opts.KeysOnly = true, true
	return opts
}

// digests gives each file a digest of every setting that decides its keys.
type digests struct {
	settings *Settings
	byFormat map[input.Format]string
}

func (s *Settings) digests() digests { return digests{s, map[input.Format]string{}} }

func (d digests) of(name string) string {
	format := d.settings.Input.FormatFor(name)
	if d.byFormat[format] == "" {
		opts := d.settings.optionsFor(name)
		opts.Format = format
		text, _ := json.Marshal(opts) // it has only strings and numbers
		sum := sha256.Sum256(fmt.Appendf(text, "%d", keyRules))
		d.byFormat[format] = base64.RawURLEncoding.EncodeToString(sum[:9])
	}
	return d.byFormat[format]
}

// stamp is what the index holds as a file's version.
type stamp struct {
	keyType parquet.KeyType // zero for a file that could not be indexed
	digest  string
	version string // the file's own
}

const uncoveredStamp = "uncovered"

func (s stamp) String() string {
	if s.keyType == 0 {
		return uncoveredStamp
	}
	return s.keyType.String() + " " + s.digest + " " + s.version
}

// parseStamp takes what it cannot read for a file that is not covered.
func parseStamp(text string) (s stamp) {
	keyType, rest, _ := strings.Cut(text, " ")
	if s.keyType.UnmarshalText([]byte(keyType)) != nil {
		return stamp{}
	}
	s.digest, s.version, _ = strings.Cut(rest, " ")
	return s
}
