package main

import (
	"errors"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/test/s3test"
)

// TestBucketScripts runs the commands against a real server. In a script,
// $STORE is an unused prefix, and the other variables are endpoints with a flaw.
func TestBucketScripts(t *testing.T) {
	var server s3test.Server
	t.Cleanup(server.Stop)
	endpoint := server.Endpoint(t)
	vars := append(s3test.Env(endpoint), childEnv...)
	for name, rule := range map[string]s3test.Rule{
		"IGNORES_CONDITIONS": func(x *s3test.Exchange) { x.Request.Header.Del("If-Match") },
		"THROTTLES":          s3test.Times(4, s3test.Refuse(http.StatusServiceUnavailable, "SlowDown")),
		"LOSES_A_REPLY":      s3test.Times(1, s3test.LoseReply, "PUT", "/MANIFEST"),
		"LOSES_EVERY_REPLY":  s3test.Times(1000, s3test.LoseReply, "PUT", "/MANIFEST"),
	} {
		proxy := s3test.NewProxy(t, endpoint)
		proxy.Set(rule)
		vars = append(vars, name+"="+proxy.URL)
	}
	commands := maps.Clone(scriptCommands)
	commands["put"] = scriptCommand("URL FILE", 2, func(ts *testscript.TestScript, args []string) {
		bucket, key, _ := strings.Cut(strings.TrimPrefix(args[0], "s3://"), "/")
		object := &awss3.PutObjectInput{Bucket: &bucket, Key: &key, Body: strings.NewReader(ts.ReadFile(args[1]))}
		_, err := s3test.Client(endpoint).PutObject(t.Context(), object)
		ts.Check(err)
	})
	commands["large"] = scriptCommand("FILE", 1, func(ts *testscript.TestScript, args []string) {
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), largeFile(t, args[0]), 0o666))
	})
	testscript.Run(t, testscript.Params{
		Dir: "testdata/bucket",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, vars...)
			env.Setenv("STORE", "s3://"+s3test.Bucket+"/"+s3test.NewPrefix())
			return nil
		},
		Cmds: commands,
	})
}

// TestS3Configuration builds clients, and sends nothing through them.
func TestS3Configuration(t *testing.T) {
	fromEnv := s3test.NewProxy(t, "").URL
	for _, variable := range append(s3test.Env(fromEnv), "AWS_ENDPOINT_URL_S3=", "AWS_PROFILE=", "AWS_RETRY_MODE=", "AWS_MAX_ATTEMPTS=2") {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	for flags, want := range map[s3Flags]string{{}: fromEnv, {endpoint: fromEnv + "/other", pathStyle: true}: fromEnv + "/other"} {
		o := must(flags.client(t.Context())).Options()
		if *o.BaseEndpoint != want || o.UsePathStyle != flags.pathStyle || o.Retryer.MaxAttempts() != 2 {
			t.Errorf("%+v: endpoint %s, path style %v, %d attempts", flags, *o.BaseEndpoint, o.UsePathStyle, o.Retryer.MaxAttempts())
		}
	}

	host := strings.TrimPrefix(fromEnv, "http://")
	for _, endpoint := range []string{host, "ftp://" + host, "http://", "http://key:hunter2@" + host, fromEnv + "?token=hunter2"} {
		_, err := (&s3Flags{endpoint: endpoint}).client(t.Context())
		if !errors.Is(err, fault.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want a refusal that keeps the secret", endpoint, err)
		}
	}
}
