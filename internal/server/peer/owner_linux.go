package peer

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// The messages of sock_diag(7). Ports and addresses are in network order, and the rest in the machine's.
type (
	socketID struct {
		SourcePort, DestinationPort [2]byte
		Source, Destination         [16]byte
		Interface                   uint32
		Cookie                      uint64
	}
	socketQuestion struct {
		Header                          unix.NlMsghdr
		Family, Protocol, Extensions, _ uint8
		States                          uint32
		ID                              socketID
	}
	socketAnswer struct {
		Header                                     unix.NlMsghdr
		Family, State, Timer, Retransmits          uint8
		ID                                         socketID
		Expires, ReadQueue, WriteQueue, UID, Inode uint32
	}
)

var errNoOwner = errors.New("the system knows no owner of the socket")

// socketOwner returns the account that made the TCP socket with these two ends.
func socketOwner(own, peer netip.AddrPort) (uid int, _ error) {
	question := socketQuestion{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: ^uint32(0), ID: socketID{Cookie: ^uint64(0)}}
	question.Header = unix.NlMsghdr{Len: uint32(binary.Size(question)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if own.Addr().Unmap().Is4() {
		question.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(question.ID.SourcePort[:], own.Port())
	binary.BigEndian.PutUint16(question.ID.DestinationPort[:], peer.Port())
	copy(question.ID.Source[:], own.Addr().Unmap().AsSlice())
	copy(question.ID.Destination[:], peer.Addr().Unmap().AsSlice())

	answer, err := askKernel(question)
	if err != nil {
		return 0, err
	}
	// A socket that its owner has closed has no inode, and shows as root's.
	// For one that is gone altogether, the kernel answers with any that listens on its port.
	if answer.Inode == 0 || answer.ID.DestinationPort != question.ID.DestinationPort {
		return 0, errNoOwner
	}
	return int(answer.UID), nil
}

func askKernel(question socketQuestion) (answer socketAnswer, _ error) {
	request, err := binary.Append(nil, binary.NativeEndian, question)
	if err != nil {
		return answer, err
	}
	netlink, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return answer, os.NewSyscallError("socket", err)
	}
	defer unix.Close(netlink)
	if err := unix.Sendto(netlink, request, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return answer, os.NewSyscallError("sendto", err)
	}
	// The kernel has answered by the time that the question is sent. What follows the fixed part is not wanted.
	reply := make([]byte, binary.Size(answer))
	n, _, err := unix.Recvfrom(netlink, reply, unix.MSG_DONTWAIT)
	if err != nil {
		return answer, os.NewSyscallError("recvfrom", err)
	}
	if _, err := binary.Decode(reply[:n], binary.NativeEndian, &answer); err != nil || answer.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return answer, errNoOwner
	}
	return answer, nil
}
