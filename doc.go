// Package weir runs Weir pipelines inside a Go program, and adds steps, inputs
// and outputs to them.
//
// [Load] or [Parse] a pipeline, and [Pipeline.Run] it. [Options] can put
// functions of your own in place of its inputs and outputs.
//
// [Step], [KeyedStep], [Input] and [Output] each declare a [Component], which
// pipelines then name as they do the built-in ones. [Main] is the whole weir
// command, with your components in it.
package weir
