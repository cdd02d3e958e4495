"""The one stage after a model: rules, groups, order and variety, for every list that Pannier gives."""
