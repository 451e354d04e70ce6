"""From scores and flow rules to one incident per fault."""
