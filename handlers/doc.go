// Package handlers has ready-made routes and middleware, built on app's public API.
//
//	a.UseOffLoop(handlers.RequestID(), handlers.AccessLog(), handlers.ServerTiming())
//	handlers.Health(a)
//
// Each middleware says whether it needs the loop. One that does not works with both
// [app.Group.Use] and [app.App.UseOffLoop]; with the second it also sees off-loop routes,
// and the requests that are refused before they reach the loop.
package handlers
