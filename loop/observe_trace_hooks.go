package loop

// The rest of the package reports to a trace through these hooks. Each trace method is inlined, and
// costs one atomic load while nobody is tracing. Check with go build -gcflags=-m after changing one.

func (l *Loop) traceTask(t *turn) {
	if tr := l.tracer.Load(); tr != nil {
		tr.taskQueued(t)
	}
}

func (l *Loop) traceMicrotask(t *turn) {
	if tr := l.tracer.Load(); tr != nil {
		tr.turnMoved(t, PlaceMicrotasks)
	}
}

func (l *Loop) traceStep(t *turn) {
	if tr := l.tracer.Load(); tr != nil {
		tr.turnMoved(t, PlaceRunning)
	}
}

func (l *Loop) traceStepEnd(t *turn) {
	if tr := l.tracer.Load(); tr != nil {
		tr.stepEnded(t)
	}
}

func (l *Loop) traceRunning(key any) {
	if tr := l.tracer.Load(); tr != nil {
		tr.movedByHolder(key, PlaceRunning)
	}
}

func (l *Loop) traceCalling(key any) {
	if tr := l.tracer.Load(); tr != nil {
		tr.movedByHolder(key, PlaceCalling)
	}
}

func (l *Loop) traceTurnEnd(key any, to Place) {
	if tr := l.tracer.Load(); tr != nil {
		tr.turnEnded(key, to)
	}
}

func (l *Loop) traceEnd(key any) {
	if tr := l.tracer.Load(); tr != nil {
		tr.moved(key, PlaceDone)
	}
}

func (l *Loop) traceReplaced(old any, next *coroutine) {
	if tr := l.tracer.Load(); tr != nil {
		tr.replace(old, next)
	}
}

func (l *Loop) traceAlarm(a *alarm) {
	if tr := l.tracer.Load(); tr != nil {
		tr.alarmSet(a)
	}
}

func (l *Loop) traceJob(p *cell, kind string) {
	if tr := l.tracer.Load(); tr != nil {
		tr.jobStarted(p, kind)
	}
}

// named tells a trace and the watchdog what a new coroutine is, and which function of the user's it runs.
func (f *coroutine) named(kind string, fn any) *coroutine {
	f.scope.label.noteCallback(fn)
	if tr := f.scope.label.loop.tracer.Load(); tr != nil {
		tr.made(f, kind, f.scope, fn)
	}
	return f
}
