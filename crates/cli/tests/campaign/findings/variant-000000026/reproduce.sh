sh -c '! spirel dis "$0" | grep -q OpLoopMerge' variant.spv
