package input

import "testing"

func TestJSONLines(t *testing.T) {
	checkReadings(t, map[string]reading{
		"exact numbers": {
			name: "a.jsonl", text: `{"id":12345678901234567890123,"n":0.10000000000000000001}` + "\n" + `{"n":1E400, "id" : 1.50 }`,
			opts: Options{Value: "n"}, want: []string{"12345678901234567890123=0.10000000000000000001", "1.50=1E400"},
		},
		"whole row":     {name: "a.ndjson", text: ` {"id": "a", "n": 9007199254740993} `, want: []string{`a={"id": "a", "n": 9007199254740993}`}},
		"escapes":       {name: "a.jsonl", text: `{"\u0069d":"\u00e9\ud83d\ude00\/","v":"a\n\"\\"}`, opts: Options{Key: "id", Value: "v"}, want: []string{"é😀/=a\n\"\\"}},
		"nested values": {name: "a.jsonl", text: `{"v":{"id":"}],\\","x":[1,{}]},"id":"a"}`, opts: Options{Key: "ID", Value: "v"}, want: []string{`a={"id":"}],\\","x":[1,{}]}`}},
		"a broken name": {name: "a.jsonl", text: `{"id\ud800":1,"id":2}`, opts: Options{Key: "id", KeysOnly: true}, want: []string{"2="}},
		"null value":    {name: "a.jsonl", text: `{"id":"a","v":null}`, opts: Options{Value: "2"}, want: []string{"a=null"}},
		"arrays":        {name: "a.jsonl", text: "[1,\"a\"]\n[2, \"b\", 3]\n", opts: Options{Key: "2", Value: "1"}, want: []string{"a=1", "b=2"}},
		"lone values":   {name: "a.jsonl", text: "\"a b\"\n7\n", opts: Options{KeysOnly: true}, want: []string{"a b=", "7="}},
		"one list":      {name: "a.json", text: `["a","b"]`, want: []string{`a=["a","b"]`}, warning: "jq -c"},
	})
	checkRefusals(t, map[string]refusal{
		"not JSON":       {name: "a.jsonl", text: "{\"id\":1}\n\n{\"id\":NaN}\n", line: 3, mentions: "not JSON at byte 7"},
		"two on a line":  {name: "a.jsonl", text: `{"id":1}{"id":2}`, line: 1, mentions: "not JSON"},
		"pretty":         {name: "a.json", text: "[\n  {\"id\": 1}\n]\n", line: 1, mentions: "jq -c"},
		"one array":      {name: "a.json", text: `[{"id":1},{"id":2}]`, line: 1, mentions: "jq -c"},
		"no key":         {name: "a.jsonl", text: "{\"id\":1}\n{\"x\":2}\n", line: 2, mentions: `"id"`},
		"no value":       {name: "a.jsonl", text: "{\"id\":1,\"v\":1}\n{\"id\":2}\n", opts: Options{Value: "v"}, line: 2, mentions: "--value"},
		"null key":       {name: "a.jsonl", text: `{"id":null}`, line: 1, mentions: "null"},
		"empty row":      {name: "a.jsonl", text: `{ }`, line: 1, mentions: "no key"},
		"key twice":      {name: "a.jsonl", text: `{"id":1,"id":2}`, line: 1, mentions: "twice"},
		"mixed rows":     {name: "a.jsonl", text: "{\"id\":1}\n[2]\n", line: 2, mentions: "mixed"},
		"lone surrogate": {name: "a.jsonl", text: `{"id":"\ud83d"}`, line: 1, mentions: "surrogate"},
	})
}
