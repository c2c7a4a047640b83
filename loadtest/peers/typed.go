package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

const (
	orderItems = `[{"sku":"KB104UK1","quantity":2,"cents":4950},{"sku":"MS200BLK","quantity":1,"cents":1999}]`
	order      = `{"name":"Example Trading","email":"orders@example.com","currency":"EUR","note":"Leave it at the side door","items":` + orderItems + `}`
	receipt    = `{"email":"orders@example.com","currency":"EUR","cents":11899}`
)

// orderFaults each break one constraint, by replacing a part of order.
var orderFaults = [][2]string{
	{`"name":"Example Trading",`, ``},
	{`orders@example.com`, `orders`},
	{`EUR`, `XXX`},
	{`side door`, strings.Repeat("x", 200)},
	{orderItems, `[]`},
	{`MS200BLK`, `MS200-BL`},
	{`"quantity":2`, `"quantity":100`},
	{`1999`, `-1`},
}

var typedPost = &load{name: "/orders", prepare: prepareWrk, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
	url := p.url + "/orders"
	if err := checkOrders(ctx, url); err != nil {
		return nil, err
	}
	return flatOut(url, order).measure(ctx, b)
}}

// checkOrders makes sure that the server takes a good order, and really validates.
func checkOrders(ctx context.Context, url string) error {
	if err := checkPost(ctx, url, order, http.StatusCreated, receipt); err != nil {
		return err
	}
	for _, fault := range orderFaults {
		if err := checkPost(ctx, url, strings.Replace(order, fault[0], fault[1], 1), http.StatusUnprocessableEntity, ""); err != nil {
			return fmt.Errorf("with %#q for %#q: %w", fault[1], fault[0], err)
		}
	}
	return checkPost(ctx, url, order[:len(order)-1], http.StatusBadRequest, "")
}
