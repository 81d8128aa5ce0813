package fleet

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-stream/weir/internal/server/host"
)

func isAlive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestChildrenEndWithAServerThatIsKilled(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.put("a", watching("in"))
	r.must(r.Close())
	server := exec.Command(os.Args[0])
	server.Env = append(os.Environ(), servedRoot+"="+r.Root())
	said, err := server.StdoutPipe()
	r.must(err)
	r.must(server.Start())
	var child int
	_, err = fmt.Fscan(said, &child)
	if err != nil || child == 0 || !isAlive(child) {
		t.Errorf("its child is %d: %v", child, err)
	} else {
		r.must(syscall.Kill(child, syscall.SIGSTOP)) // so that it cannot notice by itself
	}
	r.must(server.Process.Kill())
	_ = server.Wait()
	r.until("the end of the child", func() bool { return !isAlive(child) })
}

func TestAProcessThatDoesNotAnswerHoldsUpNoOther(t *testing.T) {
	t.Setenv(host.TokenVariable, "the-token")
	r := newRig(t)
	pid := r.put("stalled", watching("one")).Describe().PID
	r.put("sound", watching("two"))
	if environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); err != nil || strings.Contains(string(environment), "the-token") {
		t.Errorf("the child has the server's token, or: %v", err)
	}
	r.must(syscall.Kill(pid, syscall.SIGSTOP))
	r.write("two/1.jsonl", `{}`)
	r.awaitWritten("sound", 1)
	r.until("word of the stall", func() bool { return r.Describe()[1].Stalled })
	r.must(syscall.Kill(pid, syscall.SIGCONT))
	r.until("an answer", func() bool { return !r.Describe()[1].Stalled })
}
