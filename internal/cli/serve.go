package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
)

type serveCommand struct {
	server            server.Options
	fleet             fleet.Options
	memory, logFormat string
}

func newServe() *cobra.Command {
	s := new(serveCommand)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run many pipelines behind an API and a console",
		Long: "Run many pipelines behind an API and a console. Pipelines are sent over the API, are kept\n" +
			"across restarts, each run in a process of their own, and can use only the files under the root folder.\n\n" +
			"Requests need a bearer token: WEIR_TOKEN, or one that is made at the first start and kept in ROOT/.weir/token.",
		Example: "  weir serve --root data\n" +
			"  curl -T usage.yaml -H \"Authorization: Bearer $(cat data/.weir/token)\" 127.0.0.1:7171/api/pipelines/usage",
		Args: cobra.NoArgs,
		RunE: s.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&s.fleet.Root, "root", "", "keep pipelines in `DIR`, which is also where their paths start; it is made if need be")
	flags.StringVar(&s.server.Address, "listen", server.DefaultAddress, "listen on `ADDR`; a port alone is on loopback")
	addAccessFlags(cmd, &s.server)
	flags.StringSliceVar(&s.fleet.AllowEnv, "allow-env", nil, "let pipelines read the environment variables `NAMES`, which may end in *")
	flags.StringSliceVar(&s.fleet.AllowCredentials, "allow-credentials", nil, "let pipelines sign in with this server's own credentials of the `KINDS` aws and ssh")
	flags.StringArrayVar(&s.fleet.Extensions, "files", nil, "load extensions for streamdaq tasks from `PATH`, a JavaScript module or a folder of them")
	flags.IntVar(&s.fleet.Workers, "workers", 0, "use `N` workers for each pipeline (default: one for each core)")
	flags.StringVar(&s.memory, "memory", "", "spill state to disk to stay within `SIZE` in all (default: a third of the machine or cgroup)")
	flags.StringVar(&s.logFormat, "log-format", "text", "write logs in `FORMAT`: text or json")
	_ = cmd.MarkFlagRequired("root") // the flag exists
	_ = cmd.MarkFlagDirname("root")
	return cmd
}

// addAccessFlags adds what `serve` and `run --listen` share.
func addAccessFlags(cmd *cobra.Command, options *server.Options) {
	flags := cmd.Flags()
	flags.BoolVar(&options.NoAuth, "no-auth", false, "ask for no token; only on a loopback address")
	flags.StringSliceVar(&options.Hosts, "allow-host", nil, "answer to the host `NAMES`, besides localhost and IP addresses")
	flags.StringVar(&options.TLSCert, "tls-cert", "", "serve HTTPS with the certificate in `FILE`")
	flags.StringVar(&options.TLSKey, "tls-key", "", "the certificate's private key, in `FILE`")
}

func (s *serveCommand) configure(cmd *cobra.Command) (err error) {
	if s.fleet.Memory, err = setLimits(s.fleet.Workers, s.memory); err != nil {
		return err
	}
	switch s.logFormat {
	case "text":
		s.fleet.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	case "json":
		s.fleet.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
	default:
		return component.Usagef("--log-format takes text or json, not %q", s.logFormat)
	}
	for _, kind := range s.fleet.AllowCredentials {
		if kind != component.AWSCredentials && kind != component.SSHCredentials {
			return component.Usagef("--allow-credentials takes aws and ssh, not %q", kind)
		}
	}
	jail := component.Jail{Root: component.RealPath(s.fleet.Root)}
	if s.server.TLSKey != "" && jail.Check(component.RealPath(s.server.TLSKey)) == nil {
		return component.Usagef("pipelines could read %s; move it out of the root folder, or into its %s", s.server.TLSKey, component.PrivateDir)
	}
	s.server.Home, s.server.Version, s.server.Log = s.fleet.Root, version(), s.fleet.Log
	return nil
}

// newHost is what `weir serve` runs for each pipeline.
func newHost(registry *component.Registry) *cobra.Command {
	return &cobra.Command{
		Use: host.Command + " NAME", Hidden: true, DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error { return host.Main(registry) },
	}
}

func (s *serveCommand) run(cmd *cobra.Command, _ []string) error {
	if err := s.configure(cmd); err != nil {
		return err
	}
	listening, err := server.Listen(s.server)
	if err != nil {
		return err
	}
	defer listening.Close()
	pipelines, err := fleet.Open(s.fleet)
	if err != nil {
		return err
	}
	defer listening.Advertise()()
	// The link goes to standard output, so that its token stays out of the logs.
	s.fleet.Log.Info("listening", "url", listening.URL(), "root", s.fleet.Root, "version", version())
	_, _ = cmd.OutOrStdout().Write([]byte("console: " + listening.Link() + "\n"))

	defer context.AfterFunc(cmd.Context(), listening.Close)()
	err = listening.Serve(pipelines)
	return errors.Join(err, pipelines.Close())
}
