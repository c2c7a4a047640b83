//go:build !linux && !darwin

package app

import "net"

func limitSendQueue(net.Conn) {}
