//go:build !linux && !darwin

package http1

import "net"

func limitSendQueue(net.Conn) {}
