"""The surrogates beside each other, beside baselines, and as they were published."""
