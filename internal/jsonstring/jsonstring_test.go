package jsonstring

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"
)

func TestAgreesWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		quoted := Append(nil, []byte(text))
		var got string
		if err := json.Unmarshal(quoted, &got); err != nil || got != text {
			t.Fatalf("%s decodes to %q, %v", quoted, got, err)
		}
		if n := Len([]byte(text)); n != len(quoted) {
			t.Fatalf("Len = %d, want %d", n, len(quoted))
		}
	})
}

func TestKeepsBytesThatAreNotUTF8(t *testing.T) {
	if got, want := string(Append(nil, []byte("a\xff"))), "\"a\xff\""; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
