package filesink

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
)

// A commit covers the part of a remote file as it is staged on this machine. Only
// then is it staged on the server. Its ticket is kept here before it is spent, so a
// part with no ticket has certainly not appeared, and one whose ticket is spent has.

// An upload is a part that is staged on the server.
type upload struct {
	Path   string `json:"path"`
	Ticket string `json:"ticket"`

	part *partNote
	// inherited says that an earlier run staged it.
	inherited bool
}

func ticketName(stage string) string { return stage + ".ticket" }

func (j *publication) upload() error {
	uploads := make([]*upload, len(j.parts))
	for i := range j.parts {
		uploads[i] = &upload{Path: j.final(j.parts[i].path()), part: &j.parts[i]}
	}
	err := storage.EachAtOnce(uploads, func(u *upload) error { return writeError(u.Path, j.stageOnce(u)) })
	if err == nil {
		err = j.between(func() error {
			return storage.EachAtOnce(uploads, func(u *upload) error { return writeError(u.Path, j.reveal(u)) })
		})
	}
	if err != nil && !j.env.Durable {
		j.abandon(uploads)
	}
	return err
}

func (j *publication) stageOnce(u *upload) error {
	if j.afterCrash {
		kept, err := examine(j.staging.files, j.staging.path(ticketName(u.part.Stage)))
		if err != nil {
			return err
		}
		defer kept.close()
		u.inherited = json.NewDecoder(kept).Decode(u) == nil
	}
	if u.inherited {
		return nil
	}
	return j.stage(u)
}

func (j *publication) stage(u *upload) error {
	p := u.part
	content, err := j.contentOf(p)
	if err != nil {
		return err
	}
	defer content.close()
	if found, err := content.against(p.extent); err != nil {
		return err
	} else if found != intact && p.Size > 0 {
		return j.missing(p, j.afterCrash)
	}
	if u.Ticket, err = j.store.Stage(j.ctx, u.Path, p.Stage, io.NewSectionReader(content, 0, p.Size)); err != nil || !j.env.Durable {
		return err
	}
	text, _ := json.Marshal(u) // it holds only text
	return disk.WriteFile(j.staging.files, j.staging.path(ticketName(p.Stage)), text)
}

// reveal publishes an upload. If the server has lost it, or its name has been taken, it is staged once more.
func (j *publication) reveal(u *upload) error {
	if u.Ticket == "" {
		return nil // its records were given up
	}
	err := j.store.Publish(j.ctx, u.Path, u.Ticket, !j.env.Durable)
	isSpent, isTaken := errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrExist)
	if isSpent && u.inherited && !j.unbegun {
		return nil
	}
	if !isSpent && !isTaken {
		return err
	}
	if err := j.forgetTicket(u); err != nil {
		return err
	}
	if isTaken {
		u.Path = j.otherName(u.part)
	}
	if err := j.stage(u); err != nil || u.Ticket == "" {
		return err
	}
	return j.store.Publish(j.ctx, u.Path, u.Ticket, !j.env.Durable)
}

// forgetTicket gives up an upload that has not appeared, in such an order that it cannot be taken for one that has.
func (j *publication) forgetTicket(u *upload) error {
	if err := errors.Join(j.staging.remove([]string{ticketName(u.part.Stage)}), disk.SyncDir(j.staging.files, j.staging.dir)); err != nil {
		return err
	}
	ticket := u.Ticket
	u.Ticket = ""
	return j.store.Discard(j.ctx, u.Path, ticket)
}

// abandon clears away, if the server answers soon, what a one-shot run that has failed had staged.
func (j *publication) abandon(uploads []*upload) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(j.ctx), 2*time.Second)
	defer cancel()
	_ = storage.EachAtOnce(uploads, func(u *upload) error {
		if u.Ticket == "" {
			return nil
		}
		return j.store.Discard(ctx, u.Path, u.Ticket)
	}) // the run's own failure is the one to report
}
