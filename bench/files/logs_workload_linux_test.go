package files_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/skipstone/skipstone/internal/parallel"
)

// The log workload is a shop's four services, which log the same requests, each in its own
// format. Every request has its own ID and trace. A customer makes about twenty, close together.
const (
	requestsPerRotation = 100_000
	requestsPerCustomer = 20
	activeCustomers     = 200
)

type customer struct {
	ip, email   string
	order, port int
}

func newCustomer(number uint64) customer {
	rng := rand.New(rand.NewPCG(number, 0xc0ffee))
	return customer{
		ip:    fmt.Sprintf("10.%d.%d.%d", rng.IntN(256), rng.IntN(256), rng.IntN(256)),
		email: string(rune('a'+rng.IntN(26))) + "." + strconv.FormatUint(rng.Uint64()>>28, 36) + "@example.com",
		order: 1e7 + rng.IntN(9e7),
		port:  1<<15 + rng.IntN(28_000),
	}
}

type request struct {
	customer
	time           time.Time
	id, trace, url string
	status, millis int
}

// traffic draws the requests of one rotation.
type traffic struct {
	bytes  *rand.ChaCha8
	rng    *rand.Rand
	number uint64
	clock  time.Time
}

func newTraffic(rotation int) *traffic {
	source := rand.NewChaCha8([32]byte{byte(rotation), byte(rotation >> 8)})
	start := time.Date(2026, time.May, 4, rotation, 0, 0, 0, time.UTC)
	return &traffic{bytes: source, rng: rand.New(source), number: uint64(rotation) * requestsPerRotation, clock: start}
}

func (t *traffic) next() request {
	t.number++
	t.clock = t.clock.Add(time.Duration(t.rng.Float64() * 2 * float64(time.Hour) / requestsPerRotation))
	var id, trace uuid.UUID
	_, _ = t.bytes.Read(id[:]) // never fails
	_, _ = t.bytes.Read(trace[:])
	r := request{
		customer: newCustomer(t.number/requestsPerCustomer + t.rng.Uint64N(activeCustomers)),
		time:     t.clock,
		id:       fmt.Sprintf("%x", id[:]),
		trace:    trace.String(),
		status:   [...]int{200, 200, 200, 302, 500}[t.rng.IntN(5)],
		millis:   int(40 * t.rng.ExpFloat64()),
	}
	r.url = [...]string{"/", "/help", "/v1/products/7", "/basket/" + strconv.Itoa(r.order)}[t.rng.IntN(4)]
	return r
}

func appendAccessLine(dst []byte, r request) []byte {
	const browser = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0"
	return fmt.Appendf(dst, "%s - - [%s] \"GET %s HTTP/2.0\" %d %d \"https://example.com/\" %q %s\n",
		r.ip, r.time.Format("02/Jan/2006:15:04:05 -0700"), r.url, r.status, 41*r.millis, browser, r.id)
}

func appendAPILine(dst []byte, r request) []byte {
	dst = fmt.Appendf(dst, `{"timestamp":%q,"level":"info","component":"gateway","message":"sent the reply",`, r.time.Format(time.RFC3339Nano))
	dst = fmt.Appendf(dst, `"request":%q,"trace":%q,"customer":{"email":%q},`, r.id, r.trace, r.email)
	return fmt.Appendf(dst, `"url":%q,"status":%d,"ms":%d}`+"\n", r.url, r.status, r.millis)
}

func appendWorkerLine(dst []byte, r request) []byte {
	return fmt.Appendf(dst, "time=%s level=info source=billing/charge.go:87 msg=\"saved the basket\" order=%d request=%s try=1 elapsed=%dms\n",
		r.time.Format("2006-01-02T15:04:05.000Z"), r.order, r.id, r.millis)
}

func appendSyslogLine(dst []byte, r request) []byte {
	host := r.port % 4
	return fmt.Appendf(dst, "%s lb-%d balancer[%d]: connection from %s:%d was passed to upstream pool-a/node%d, %d open at present\n",
		r.time.Format(time.Stamp), host, 710+host, r.ip, r.port, r.port%9, r.millis)
}

type service struct {
	name       string
	appendLine func([]byte, request) []byte
}

var services = []service{{"access", appendAccessLine}, {"api", appendAPILine}, {"worker", appendWorkerLine}, {"syslog", appendSyslogLine}}

func logName(service string, rotation int) string {
	return fmt.Sprintf("%s.log.%d.gz", service, rotation+1)
}

// writeLogs writes a gzip file for each service and rotation.
func writeLogs(ctx context.Context, dir string, rotations int) error {
	return parallel.OnCores(ctx, rotations*len(services), func(i int) error {
		service, rotation := services[i%len(services)], i/len(services)
		var text []byte
		traffic := newTraffic(rotation)
		for range requestsPerRotation {
			text = service.appendLine(text, traffic.next())
		}
		return writeGzip(filepath.Join(dir, logName(service.name, rotation)), text)
	})
}

func writeGzip(path string, text []byte) error {
	var stored bytes.Buffer
	w := gzip.NewWriter(&stored)
	_, _ = w.Write(text) // writing to memory never fails
	_ = w.Close()
	return os.WriteFile(path, stored.Bytes(), 0o666)
}
