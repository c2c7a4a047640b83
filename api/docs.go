package api

import "github.com/oneloop-go/oneloop/app"

func (r *Router) serveDocs(*app.App) {}
