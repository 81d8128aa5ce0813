package streamdaq

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"path"
	"strings"

	"github.com/weir-stream/weir/internal/dialect/draft"
)

var (
	inputTypes  = []string{"csv", "jsonlines", "kafka", "mqtt", "parquet"}
	outputTypes = []string{"csv", "jsonlines", "kafka", "mqtt", "postgres"}
	fileFormats = map[string]string{"csv": "csv", "jsonlines": "jsonl", "parquet": "parquet"}
	columnTypes = map[string]string{"int": "number", "float": "number", "str": "text", "bytes": "text", "bool": "boolean"}
)

// A source is a task's input.
type source struct {
	kind              string
	settings          draft.Pairs
	isLive, isCompact bool
	// columns are the schema's, if there is one.
	columns []string
	// transform is the script of a custom source, or empty.
	transform string
}

func (t *task) readSource() source {
	input := t.Child("input")
	if input.TextOr("type", "") == "python_connector" {
		t.Fail(input.Where("type").Errorf("python_connector runs Python, which Weir does not; have the program write to a file, Kafka or MQTT, and read that"))
	}
	kind, params := typeOf(input, "type", "input type", Known(t.Extensions).Inputs)
	if kind == "" {
		return source{kind: "file"}
	}
	if custom := t.Extensions.find(sourceKind, kind); custom != nil {
		return t.customSource(custom, params)
	}
	return builtinSource(kind, params)
}

// connectorParams returns what the reader is given: connector_params, or else the params themselves.
func connectorParams(params *draft.Object) *draft.Object {
	if params.Value("connector_params") == nil {
		return params
	}
	return params.Child("connector_params")
}

func builtinSource(kind string, params *draft.Object) source {
	s := source{kind: kind, isLive: true, isCompact: params.Choice("data_type", "native", "native", "compact") == "compact"}
	var types draft.Pairs
	schema := params.Child("schema")
	for _, column := range schema.Rest() {
		types = append(types, column.Name, columnTypes[schema.Choice(column.Name, "", "int", "float", "str", "bool", "bytes")])
		s.columns = append(s.columns, column.Name)
	}
	if len(types) > 0 && kind != "csv" {
		params.Note(schema.At, "the schema's types have no effect: values keep the types that they come with")
	}
	p := connectorParams(params)
	p.Ignore("autocommit_duration_ms", "Weir commits by itself")
	p.Ignore("name", "inputs and outputs take the task's name")
	switch kind {
	case "kafka":
		p.Choice("format", "json", "json")
		s.settings = append(draft.Pairs{"topic", p.Required("topic")}, kafkaSettings(p, true)...)
	case "mqtt":
		p.Choice("format", "json", "json")
		s.settings = append(draft.Pairs{"topic", p.Required("topic")}, mqttSettings(p)...)
	default:
		if s.isCompact {
			params.Errorf(params.Where("data_type"), "compact data comes only from kafka and mqtt")
		}
		s.kind, s.isLive = "file", kind != "parquet" && p.Choice("mode", "streaming", "streaming", "static") == "streaming"
		s.settings = draft.Pairs{
			"path", p.Required("path"), "format", fileFormats[kind],
			"follow", draft.If(s.isLive, true), "types", draft.If(kind == "csv" && len(types) > 0, types),
		}
	}
	s.settings = append(s.settings, "format", draft.If(s.isCompact, "evb"))
	return s
}

// A sink ends a flow at the task's destination, with a suffix on its name.
type sink func(flow draft.Flow, suffix string)

func (t *task) readSink() sink {
	kind, p := typeOf(t.Child("output"), "type", "output type", outputTypes)
	p.Ignore("name", "inputs and outputs take the task's name")
	named := func(setting, name string, settings draft.Pairs) sink {
		return func(f draft.Flow, suffix string) {
			f.Output(kind, append(draft.Pairs{setting, name + suffix}, settings...))
		}
	}
	switch kind {
	case "kafka":
		p.Choice("format", "json", "json")
		return named("topic", p.Text("topic_name"), kafkaSettings(p, false))
	case "mqtt":
		p.Choice("format", "json", "json")
		return named("topic", p.Text("topic"), append(mqttSettings(p), "retain", p.Value("retain")))
	case "postgres":
		table := named("table", p.Text("table_name"), postgresSettings(p))
		return func(f draft.Flow, suffix string) {
			// Tables made for streamdaq have these two columns.
			f.Step("set", draft.Pairs{"time", "time ?? floor(unix($time) * 1000)", "diff", "diff ?? 1"})
			table(f, suffix)
		}
	case "":
		return func(draft.Flow, string) {}
	}
	name := p.Text("filename")
	if strings.ContainsAny(name, "{}") {
		p.Errorf(p.Where("filename"), "a filename cannot hold { or }")
	}
	stem := strings.TrimSuffix(name, path.Ext(name))
	return func(f draft.Flow, suffix string) {
		f.Output("file", draft.Pairs{"path", stem + suffix + path.Ext(name), "format", fileFormats[kind]})
	}
}

func kafkaSettings(p *draft.Object, isInput bool) draft.Pairs {
	p.Required("rdkafka_settings")
	r := p.Child("rdkafka_settings")
	brokers := strings.Fields(strings.ReplaceAll(r.Text("bootstrap.servers"), ",", " "))
	for i, broker := range brokers {
		if _, address, hasProtocol := strings.Cut(broker, "://"); hasProtocol {
			brokers[i] = address
		}
	}
	settings := draft.Pairs{"brokers", draft.OneOrList(brokers)}
	if isInput {
		var start any
		switch r.Choice("auto.offset.reset", "earliest", "earliest", "smallest", "beginning", "latest", "largest", "end") {
		case "latest", "largest", "end":
			start = "latest"
			if r.Value("group.id") != nil {
				start = "group_or_latest"
			}
		default:
			start = draft.If(r.Value("group.id") != nil, "group")
		}
		settings = append(settings, "group", r.Value("group.id"), "start", start)
	}
	protocol := r.Choice("security.protocol", "plaintext", "plaintext", "ssl", "sasl_plaintext", "sasl_ssl")
	if strings.HasSuffix(protocol, "ssl") {
		settings = append(settings, "tls", draft.Pairs{
			"enabled", true, "ca", r.Value("ssl.ca.location"), "cert", r.Value("ssl.certificate.location"), "key", r.Value("ssl.key.location"),
		})
	}
	if strings.HasPrefix(protocol, "sasl") {
		name := "sasl.mechanism"
		if r.Value("sasl.mechanisms") != nil {
			name += "s"
		}
		settings = append(settings, "sasl", draft.Pairs{
			"mechanism", r.Choice(name, "", "plain", "scram-sha-256", "scram-sha-512"), "user", r.Required("sasl.username"), "password", r.Required("sasl.password"),
		})
	}
	for _, e := range r.Rest() {
		r.Ignore(e.Name, "Weir's Kafka client has no such setting")
	}
	return settings
}

func mqttSettings(p *draft.Object) draft.Pairs {
	p.Ignore("qos", "Weir uses QoS 1")
	uri, err := url.Parse(p.Text("uri"))
	if err != nil || uri.Host == "" {
		p.Errorf(p.Where("uri"), `"uri" takes an address such as mqtt://host:1883`)
		return nil
	}
	if uri.RawQuery != "" {
		p.Note(p.Where("uri"), "the options after ? in the uri have no effect: Weir makes its own client id, and keeps it")
	}
	password, hasPassword := uri.User.Password()
	return draft.Pairs{
		"url", cmp.Or(map[string]string{"tcp": "mqtt", "ssl": "mqtts"}[uri.Scheme], uri.Scheme) + "://" + uri.Host,
		"user", draft.If(uri.User != nil, uri.User.Username()), "password", draft.If(hasPassword, password),
	}
}

func postgresSettings(p *draft.Object) draft.Pairs {
	p.Ignore("max_batch_size", "Weir sizes its own batches")
	p.Ignore("init_mode", "the table must exist")
	p.Required("postgres_settings")
	given := p.Child("postgres_settings")
	password := given.Value("password")
	// Only a URL with its host and user in place is taken by `weir serve`.
	address, query := url.URL{Scheme: "postgres", Path: "/" + given.TextOr("dbname", "")}, url.Values{}
	if user := given.TextOr("user", ""); user != "" {
		address.User = url.User(user)
	}
	host, port := given.TextOr("host", ""), given.TextOr("port", "")
	if host != "" && !strings.ContainsAny(host+port, "/,@") {
		address.Host = strings.TrimSuffix(net.JoinHostPort(host, port), ":")
	} else { // a socket's folder, or several hosts
		query = url.Values{"host": {host}, "port": {port}}
		maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	}
	for _, e := range given.Rest() {
		query.Set(e.Name, given.Text(e.Name))
	}
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return draft.Pairs{"url", address.String(), "password", password}
}
