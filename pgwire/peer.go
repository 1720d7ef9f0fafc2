package pgwire

import (
	"errors"
	"net"
	"os"
)

// isFromOwnAccount reports whether the other end of a loopback connection belongs to the server's account, or to root.
func isFromOwnAccount(socket net.Conn) bool {
	owner, err := socketOwner(addressOf(socket.RemoteAddr()), addressOf(socket.LocalAddr()))
	return err == nil && (owner == 0 || owner == os.Geteuid())
}

// CheckOwnership returns why the system cannot tell whose a loopback connection is, or nil if it can.
// Where it cannot, no role logs in without a password.
func CheckOwnership() error {
	listener, err := Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer client.Close()
	owner, err := socketOwner(addressOf(client.LocalAddr()), addressOf(client.RemoteAddr()))
	if err == nil && owner != os.Geteuid() {
		err = errors.New("the system names another account as the owner of the server's own socket")
	}
	return err
}
