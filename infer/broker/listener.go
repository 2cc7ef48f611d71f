package broker

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
)

// namedListener reports the address that kfake should tell clients to use.
type namedListener struct {
	net.Listener
	name string
}

func (l namedListener) Addr() net.Addr { return l }

func (l namedListener) Network() string { return "tcp" }

func (l namedListener) String() string { return l.name }

func listen(ctx context.Context, addr string) (namedListener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return namedListener{}, fmt.Errorf("the broker cannot listen: %w", err)
	}
	name := listener.Addr().String()
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		host, _ := os.Hostname()
		name = net.JoinHostPort(cmp.Or(host, "localhost"), strconv.Itoa(tcp.Port))
	}
	return namedListener{listener, name}, nil
}
