"""Signs in a recording that its channels or its gaze are not what they are said to be."""
