package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir-stream/weir/internal/server/host"
)

// A run is the supervision of one process, from loading to the end of its engine.
type run struct {
	// isActive is false for a pipeline that is paused or finished, which is loaded only to be shown.
	isActive bool
	// stopping ends when the run is asked to stop.
	stopping context.Context
	stop     context.CancelFunc
	patience time.Duration
	// begun is closed once the process has its engine, and started once that has opened the state, inputs and outputs.
	begun, started chan struct{}
	// done is closed once end, err and the pipeline's status are set.
	done chan struct{}
	end  host.Progress
	err  error
}

// await reports whether an event came, or the run ended, in time.
func (r *run) await(ctx context.Context, event <-chan struct{}) bool {
	select {
	case <-event:
	case <-r.done:
	case <-time.After(r.patience):
		return false
	case <-ctx.Done():
		return false
	}
	return true
}

// opened returns the error of a run that could not start.
func (r *run) opened() error {
	if r.await(context.Background(), r.started) && !closed(r.started) {
		return r.err
	}
	return nil
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// start begins a run in the background. The run before has ended. With no candidate, it loads the definition itself.
func (p *Pipeline) start(s stored, c *candidate, chores host.Chores) *run {
	r := &run{patience: p.fleet.options.Patience, begun: make(chan struct{}), started: make(chan struct{}), done: make(chan struct{})}
	r.stopping, r.stop = context.WithCancel(context.Background())
	status := Starting
	switch {
	case s.Wanted == Paused:
		status = Paused
	case p.hasFinished():
		status = Finished
	case s.Wanted == Finished:
		status, r.isActive = Finishing, true
	default:
		r.isActive = true
	}
	if c != nil {
		p.adopt(c)
	}
	p.mu.Lock()
	p.run, p.status = r, status
	if c != nil {
		p.failure, p.crashes, p.remarks = "", 0, nil
	}
	p.mu.Unlock()
	go p.supervise(r, s, c, chores)
	return r
}

func (p *Pipeline) supervise(r *run, s stored, c *candidate, chores host.Chores) {
	defer close(r.done)
	began := time.Now()
	if c == nil {
		c, r.err = p.reload(r, s)
	}
	if r.err == nil && r.isActive {
		r.end, r.err = p.execute(r, s, c, chores)
	}
	if c != nil && !closed(c.process.Exited()) {
		p.takeLastFigures(c.process)
		go p.retire(c.process)
	}
	isStopped := r.stopping.Err() != nil
	switch {
	case isStopped && (errors.Is(r.err, context.Canceled) || errors.Is(r.err, host.ErrDismissed) || isCrash(r.err)):
		if r.isActive {
			p.settle(Paused, nil)
		}
	case isCrash(r.err):
		p.noteCrash(r, time.Since(began))
	case r.err != nil:
		p.settle(Failed, r.err)
	case !r.isActive:
	case !r.end.Suspended:
		if err := p.markFinished(true); err != nil {
			p.log.Warn("the finish will be checked again at the next start", "error", err)
		}
		p.settle(Finished, nil)
	case isStopped:
		p.settle(Paused, nil)
	default:
		p.settle(Suspended, nil)
	}
}

// takeLastFigures is for a process that has no run, or one that has ended.
func (p *Pipeline) takeLastFigures(process *host.Process) {
	ctx, cancel := context.WithTimeout(context.Background(), requestLimit)
	defer cancel()
	if err := p.takeFigures(ctx, process); err != nil {
		p.log.Warn("cannot read the totals", "error", err)
	}
}

// reload loads a definition that was accepted before. It may return both a candidate, which it has adopted, and its mistake.
func (p *Pipeline) reload(r *run, s stored) (*candidate, error) {
	// A few load at a time, but a slow one does not keep the rest waiting.
	select {
	case p.fleet.loading <- struct{}{}:
	case <-r.stopping.Done():
		return nil, r.stopping.Err()
	}
	turn, endTurn := context.WithTimeout(context.Background(), time.Second)
	context.AfterFunc(turn, func() { <-p.fleet.loading })
	defer endTurn()
	c, err := p.load(r.stopping, s.Definition)
	if err != nil {
		return nil, err
	}
	p.adopt(c)
	if c.Failure != nil {
		return c, c.Failure.Err()
	}
	return c, p.fleet.claims.take(p, c.Outline, true)
}

func (p *Pipeline) execute(r *run, s stored, c *candidate, chores host.Chores) (progress host.Progress, err error) {
	// streamdaq closes a task's windows when its input ends.
	orders := host.Orders{Finish: s.Wanted == Finished || s.IsTask() && !c.Live, Chores: chores, Tails: p.openTails()}
	orders.Allowance = p.fleet.budget.join(c.process)
	defer p.fleet.budget.leave(c.process)
	defer p.stopWhenAsked(r, c.process)()
	if _, err := host.Start.Ask(context.Background(), c.process, orders); err != nil {
		return progress, err
	}
	close(r.begun)
	p.log.Info("pipeline started", "finishing", orders.Finish, "pid", c.process.PID())
	for !progress.Ended {
		if progress, err = host.Await.Ask(context.Background(), c.process, progress.Serial); err != nil {
			return progress, err
		}
		p.fleet.budget.weigh(c.process, progress.Heap)
		if progress.Started && !closed(r.started) {
			p.noteStart()
			close(r.started)
		}
	}
	return progress, progress.Failure.Err()
}

func (p *Pipeline) noteStart() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failure = ""
	if p.status == Starting {
		p.status = Running
	}
}

// stopWhenAsked passes a request to stop on to the process, and kills one that has not obeyed in time.
func (p *Pipeline) stopWhenAsked(r *run, process *host.Process) (ended func()) {
	running, ended := context.WithCancel(context.Background())
	go func() {
		select {
		case <-running.Done():
			return
		case <-r.stopping.Done():
		}
		grace, cancel := context.WithTimeout(running, p.fleet.options.StopLimit)
		defer cancel()
		select {
		case <-r.begun:
			_, _ = host.Stop.Ask(grace, process, host.Nothing{}) // only its end counts
		case <-grace.Done():
		}
		<-grace.Done()
		if running.Err() == nil {
			p.log.Warn("the pipeline did not stop in time, and is killed; it will go on from its last commit")
			process.Kill()
		}
	}()
	return ended
}

// A pipeline is given up after mostCrashes, unless it has run for a calmSpell between them.
const (
	mostCrashes = 3
	calmSpell   = 10 * time.Minute
)

func (p *Pipeline) noteCrash(r *run, ranFor time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ranFor > calmSpell {
		p.crashes = 0
	}
	p.crashes++
	p.status, p.figures.Connections, p.figures.Passed = Starting, nil, nil
	p.failure = p.outline.Secrets.Hide("it crashed, and is starting again: " + r.err.Error())
	go p.recover(r, p.crashes)
}

// recover follows a crash, unless somebody has stopped or replaced the run by then.
func (p *Pipeline) recover(r *run, crashes int) {
	const rest = 250 * time.Millisecond
	<-r.done
	time.Sleep(rest * time.Duration(crashes))
	if p.begin() != nil {
		return
	}
	defer p.change.Unlock()
	switch {
	case r.stopping.Err() != nil:
	case crashes < mostCrashes:
		p.start(p.stored, nil, host.Chores{})
	default:
		if process, err := p.reach(p.fleet.life); err == nil {
			p.takeLastFigures(process)
		}
		p.settle(Failed, fmt.Errorf("it crashed %d times in a row, and has been stopped: %w", crashes, r.err))
	}
}

// halt returns once the run has committed all that it read, and no process has the state.
// It reports false if the run had to be killed.
func (p *Pipeline) halt() bool {
	defer p.dismissProcess()
	return p.stop()
}

// stop is halt that leaves the process to answer queries.
func (p *Pipeline) stop() bool {
	r := p.current()
	if r == nil {
		return true
	}
	wasOver := closed(r.done)
	r.stop()
	<-r.done
	return wasOver || !errors.Is(r.err, host.ErrDismissed)
}
