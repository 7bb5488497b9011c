package web

import (
	"context"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// atSocket calls use with a path to the data folder's socket. A socket's path may have 107 bytes
// at most, so it goes by way of an open descriptor.
func atSocket(data string, use func(path string) error) error {
	folder, err := os.OpenFile(data, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/control.sock", folder.Fd()))
}

// listenSocket is called with the folder's lock held, so a socket that is there is a dead station's.
func listenSocket(data string) (listener *net.UnixListener, err error) {
	err = atSocket(data, func(path string) error {
		_ = os.Remove(path)
		if listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path}); err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false) // by then the descriptor's number means another file
		return os.Chmod(path, 0o660)
	})
	return listener, err
}

func dialSocket(ctx context.Context, data string) (conn net.Conn, err error) {
	err = atSocket(data, func(path string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	return conn, err
}
