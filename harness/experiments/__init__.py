"""Plans what each benchmark asks for, and awaits the fits that this needs."""
