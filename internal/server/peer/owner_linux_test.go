package peer

import (
	"net"
	"os"
	"testing"
)

func TestOnlyAnOpenSocketHasAnOwner(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Logf("this machine lacks %s: %v", address, err)
			continue
		}
		defer listener.Close()
		client, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		accepted, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer accepted.Close()
		own, peer := Address(client.LocalAddr()), Address(client.RemoteAddr())
		if owner, err := socketOwner(own, peer); err != nil || owner != os.Geteuid() || !IsOwnAccount(accepted) {
			t.Errorf("%s: the owner is %d, %v", address, owner, err)
		}
		if owner, err := socketOwner(peer, peer); err == nil {
			t.Errorf("%s: a connection that never was belongs to %d, the listener's owner", address, owner)
		}
		if err := client.Close(); err != nil {
			t.Fatal(err)
		}
		if IsOwnAccount(accepted) {
			t.Errorf("%s: a closed socket passes for the server's own", address)
		}
	}
	if err := CheckOwnership(); err != nil {
		t.Error(err)
	}
}
