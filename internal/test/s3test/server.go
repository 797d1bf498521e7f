// Package s3test runs a real S3 server, SeaweedFS, on the loopback interface,
// and a proxy that adds the faults which the server will not produce.
package s3test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

// What the server accepts. Tests share one bucket, as each costs it several volumes.
const (
	AccessKey = "SKIPSTONETESTACCESSKEY"
	SecretKey = "skipstone-test-secret-key"
	Region    = "us-east-1"
	Bucket    = "skipstone"
)

// Attempts is how often a [Client] tries a request.
const Attempts = 4

// Client returns a client of endpoint with fixed credentials and short pauses
// between attempts. It reads nothing from the environment.
func Client(endpoint string, options ...func(*awss3.Options)) *awss3.Client {
	return awss3.New(awss3.Options{
		BaseEndpoint:               &endpoint,
		Region:                     Region,
		UsePathStyle:               true,
		Credentials:                credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenSupported,
		Retryer: retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts = Attempts
			o.MaxBackoff = 5 * time.Millisecond
			o.RateLimiter = ratelimit.None
		}),
	}, options...)
}

// Env points a program that follows AWS's usual configuration at endpoint, and
// keeps it from looking anywhere else.
func Env(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint,
		"AWS_REGION=" + Region,
		"AWS_ACCESS_KEY_ID=" + AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + SecretKey,
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// NewPrefix returns a prefix in [Bucket] that nothing has used.
func NewPrefix() string { return "tests/" + rand.Text() }

// Server is SeaweedFS, started when first needed. The zero value is ready, and
// whoever holds it must call Stop.
type Server struct {
	once     sync.Once
	err      error
	dir      string
	endpoint string
	process  *os.Process
	exited   chan struct{}
}

// Endpoint returns the server's URL. It skips the test under -short, or if weed
// is not on the PATH.
func (s *Server) Endpoint(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped: -short leaves out the S3 server")
	}
	program, err := exec.LookPath("weed")
	if err != nil {
		testenv.Missing(t, "weed (SeaweedFS 4.18 or later) on the PATH")
	}
	s.once.Do(func() { s.err = s.start(program) })
	if s.err != nil {
		t.Fatalf("starting SeaweedFS: %v", s.err)
	}
	return s.endpoint
}

// Stop kills the server, which would take half a minute to end politely, and
// removes its data.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Kill()
		<-s.exited
	}
	if s.dir != "" {
		_ = os.RemoveAll(s.dir)
	}
}

// configure makes the server's folder and picks its ports. It returns the command to run.
func (s *Server) configure(program string) (*exec.Cmd, error) {
	// The path must be short, as sockets go in it.
	dir, err := os.MkdirTemp("", "weed")
	if err != nil {
		return nil, err
	}
	s.dir = dir
	identities := fmt.Sprintf(`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],`+
		`"actions":["Admin","Read","Write","List","Tagging"]}]}`, AccessKey, SecretKey)
	if err := os.WriteFile(filepath.Join(s.dir, "s3.json"), []byte(identities), 0o600); err != nil {
		return nil, err
	}
	ports, err := freePorts(4)
	if err != nil {
		return nil, err
	}
	s.endpoint = "http://127.0.0.1:" + ports[3]

	// Without these flags it would bind an outside address.
	cmd := exec.Command(program, "server", "-dir="+s.dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none",
		"-master.port="+ports[0], "-volume.port="+ports[1], "-filer.port="+ports[2],
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.preStopSeconds=0",
		"-filer.localSocket="+filepath.Join(s.dir, "filer.sock"),
		"-s3", "-s3.port="+ports[3], "-s3.port.iceberg=0", "-s3.iam=false",
		"-s3.localSocket="+filepath.Join(s.dir, "s3.sock"), "-s3.config="+filepath.Join(s.dir, "s3.json"))
	cmd.Dir = s.dir
	cmd.Env = []string{"HOME=" + s.dir, "TMPDIR=" + s.dir, "AWS_EC2_METADATA_DISABLED=true"}
	return cmd, nil
}

// start runs the server, and waits until it takes writes.
func (s *Server) start(program string) error {
	cmd, err := s.configure(program)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.dir, "output"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	endWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}

	s.process = cmd.Process
	s.exited = make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(s.exited)
	}()
	if err := s.awaitWritable(); err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%w; its output ends:\n%s", err, output[max(0, len(output)-2000):])
	}
	return nil
}

// awaitWritable makes the bucket and writes to it twice. The server answers
// before it has anywhere to put data, and a second write can wait 15 seconds
// more for it to add volumes.
func (s *Server) awaitWritable() error {
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	defer cancel()
	client := Client(s.endpoint)
	writes := 0
	for {
		_, createErr := client.CreateBucket(ctx, &awss3.CreateBucketInput{Bucket: new(Bucket)})
		_, err := client.PutObject(ctx, &awss3.PutObjectInput{
			Bucket: new(Bucket), Key: new("ready"), Body: bytes.NewReader(make([]byte, 64<<10)),
		})
		if err == nil {
			writes++
		}
		if writes == 2 {
			return nil
		}
		select {
		case <-s.exited:
			return errors.New("it exited")
		case <-ctx.Done():
			return errors.Join(createErr, err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// freePorts picks ports of which each is free, and so is the one 10,000 above,
// which the server takes for gRPC. All lie below those that the system hands out.
func freePorts(n int) ([]string, error) {
	const lowest, grpcOffset = 12_000, 10_000
	free := func(port int) bool {
		l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			return false
		}
		return l.Close() == nil
	}
	var ports []string
	for range 1000 {
		port := lowest + mathrand.IntN(grpcOffset)
		text := strconv.Itoa(port)
		if slices.Contains(ports, text) || !free(port) || !free(port+grpcOffset) {
			continue
		}
		ports = append(ports, text)
		if len(ports) == n {
			return ports, nil
		}
	}
	return nil, errors.New("no free ports")
}
