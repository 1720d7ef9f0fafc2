// Package peer tells who is at the other end of a connection.
package peer

import (
	"errors"
	"net"
	"net/netip"
	"os"
)

// Address returns the zero value for an address that is not TCP's.
func Address(address net.Addr) netip.AddrPort {
	tcp, _ := address.(*net.TCPAddr)
	return tcp.AddrPort()
}

// IsLocal reports whether the other end is on this machine's loopback.
func IsLocal(socket net.Conn) bool { return Address(socket.RemoteAddr()).Addr().IsLoopback() }

// IsOwnAccount reports whether the other end of a loopback connection belongs to the server's account, or to root.
func IsOwnAccount(socket net.Conn) bool {
	owner, err := socketOwner(Address(socket.RemoteAddr()), Address(socket.LocalAddr()))
	return err == nil && (owner == 0 || owner == os.Geteuid())
}

// CheckOwnership returns why the system cannot tell whose a loopback connection is, or nil if it can.
// Where it cannot, no role logs in without a password.
func CheckOwnership() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer client.Close()
	owner, err := socketOwner(Address(client.LocalAddr()), Address(client.RemoteAddr()))
	if err == nil && owner != os.Geteuid() {
		err = errors.New("the system names another account as the owner of the server's own socket")
	}
	return err
}
