//go:build !linux

package peer

import (
	"errors"
	"net/netip"
)

func socketOwner(_, _ netip.AddrPort) (uid int, _ error) { return 0, errors.ErrUnsupported }
