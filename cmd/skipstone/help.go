package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

// putExamplesFirst makes every --help begin with the command's examples. Those
// above the first blank line run as they stand, in an empty directory.
func putExamplesFirst(root *cobra.Command) {
	usualHelp := root.HelpFunc()
	root.SetHelpFunc(func(c *cobra.Command, args []string) {
		if c.Example != "" {
			fmt.Fprintf(c.OutOrStdout(), "Examples:\n%s\n\n", c.Example)
			c.Example = "" // or the usual help would print them again
		}
		usualHelp(c, args)
	})
}

// refuseUnknownHelpTopics makes "help nosuch" an error. Left alone, cobra would
// print the list of commands and exit 0.
func refuseUnknownHelpTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, topic []string) error {
			_, _, err := root.Find(topic)
			return err
		}
	}
}

// requireCompletionShell makes "completion" without a known shell an error. Left
// alone, cobra would print its help where a script is expected, and exit 0.
func requireCompletionShell(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = func(*cobra.Command, []string) error {
			return errors.New("missing the shell: bash, zsh, fish or powershell")
		}
	}
}
