package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"time"
)

// namedListener reports the address that kfake should tell clients to use, and checks their requests.
type namedListener struct {
	net.Listener
	name string
	log  *slog.Logger
}

func (l namedListener) Addr() net.Addr { return l }

func (l namedListener) Network() string { return "tcp" }

func (l namedListener) String() string { return l.name }

func listen(ctx context.Context, addr string, log *slog.Logger) (namedListener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return namedListener{}, fmt.Errorf("the broker cannot listen: %w", err)
	}
	name := listener.Addr().String()
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		host, _ := os.Hostname()
		name = net.JoinHostPort(cmp.Or(host, "localhost"), strconv.Itoa(tcp.Port))
	}
	return namedListener{listener, name, log}, nil
}

// Accept outlasts a failure such as running out of file descriptors, after which kfake would never
// listen again.
func (l namedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err == nil {
			return &checkedConn{Conn: conn, log: l.log}, nil
		} else if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		l.log.Warn("the broker could not accept a connection", "error", err)
		time.Sleep(time.Second)
	}
}

// checkedConn yields only well-formed requests. kfake closes it at the first error.
type checkedConn struct {
	net.Conn
	log    *slog.Logger
	unread []byte // the rest of the current frame
}

func (c *checkedConn) Read(p []byte) (n int, err error) {
	if c.unread == nil {
		if c.unread, err = readRequest(c.Conn); err != nil {
			if _, isMalformed := errors.AsType[malformed](err); isMalformed {
				c.log.Warn("the broker closed a connection that sent no valid Kafka request; it speaks neither HTTP nor TLS",
					"client", c.RemoteAddr(), "got", err)
			}
			return 0, err
		}
	}
	n = copy(p, c.unread)
	if c.unread = c.unread[n:]; len(c.unread) == 0 {
		c.unread = nil // An idle connection holds no frame.
	}
	return n, nil
}
