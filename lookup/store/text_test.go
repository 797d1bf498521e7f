package store_test

import (
	"encoding/json"
	"testing"

	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

func TestPoliciesAndOutcomesAreNamesInJSON(t *testing.T) {
	type names struct {
		Policies [3]store.DuplicatePolicy
		Outcome  lookup.Outcome
	}
	want := names{[3]store.DuplicatePolicy{store.KeepLast, store.KeepFirst, store.Reject}, lookup.FilterNegative}
	text, err := json.Marshal(want)
	wantNoError(t, err)
	wantEqual(t, "JSON", string(text), `{"Policies":["keep_last","keep_first","reject"],"Outcome":"filter_negative"}`)
	var got names
	wantNoError(t, json.Unmarshal(text, &got))
	wantEqual(t, "decoded", got, want)

	_, err = json.Marshal(lookup.Outcome(99))
	wantErrorIs(t, err, store.ErrInvalid)
	wantErrorIs(t, got.Policies[0].UnmarshalText([]byte("newest")), store.ErrInvalid)
}
